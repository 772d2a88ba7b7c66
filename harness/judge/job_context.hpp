// The GPU state of one job: the task's plug-in, and the tensors and kernels of each case.
#pragma once

#include <deque>
#include <memory>

#include "harness/judge/runnable.hpp"

namespace tuner::harness {

struct CaseState {
  const Case& subject;
  Workspace workspace;
  std::unique_ptr<ReferenceRunnable> reference{};  ///< Null unless the shape is scored.
  std::vector<std::unique_ptr<Runnable>> candidates{};
};

/// Owns all of a job's device memory. After a fault or a hang the GPU is unusable, and the process
/// must exit without destroying this object: freeing device memory would wait for the hung kernel.
struct JobContext {
  /// Opens the GPU and loads the plug-in.
  JobContext(const Job& given, Path memo_folder, std::uint64_t guard);

  CaseState& add_case(std::size_t case_index);
  void add_reference(CaseState& state, tracer::Interceptor* interceptor);

  /// Throws the same errors as CandidateRunnable's constructor.
  Runnable& add_candidate(CaseState& state, const BuiltCandidate& candidate,
                          const Runtime::Module& module);

  /// Queues a draw of new inputs, and poisons the runnable's outputs and scratch buffers.
  void set(CaseState& state, Runnable& runnable, const Distribution& distribution);

  /// Does the same with the timed distribution, and draws the same values each time.
  void set_for_tracing(CaseState& state, Runnable& runnable) const;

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
