// The GPU with a job's task set up on it.
#pragma once

#include <deque>
#include <memory>

#include "harness/judge/runnable.hpp"

namespace tuner::harness {

struct CaseState {
  const Case& subject;
  Workspace workspace;
  std::unique_ptr<ReferenceRunnable> reference{};  ///< Only for a scored shape.
  std::vector<std::unique_ptr<Runnable>> candidates{};
};

/// After a fault or a hang the GPU is unusable, and the process must exit without clean-up: freeing
/// device memory would wait for the hung kernel. So all of it is held here.
struct JobContext {
  /// Opens the GPU and loads the plug-in.
  JobContext(const Job& given, Path memo_folder, std::uint64_t guard);

  CaseState& add_case(std::size_t case_index);
  void add_reference(CaseState& state, tracer::Interceptor* interceptor);

  /// Throws as CandidateRunnable does.
  Runnable& add_candidate(CaseState& state, const BuiltCandidate& candidate,
                          const Runtime::Module& module);

  /// Queues new inputs, and poisons all that the contender writes.
  void set(CaseState& state, Runnable& runnable, const Distribution& distribution);

  const Job& job;
  Path memos;
  std::uint64_t guard_bytes;
  Gpu gpu;
  Queue queue;
  CheckKernels check_kernels;
  const Task& task;
  SecretRng rng;
  std::deque<CaseState> cases;
};

}  // namespace tuner::harness
