// The GPU with a job's task set up on it.
#pragma once

#include <deque>
#include <memory>

#include "harness/worker/contender.hpp"

namespace tuner::harness {

struct Arena {
  const Case& subject;
  Workspace workspace;
  std::unique_ptr<LibraryContender> reference{};  ///< Only for a scored shape.
  std::vector<std::unique_ptr<Contender>> entrants{};
};

/// After a fault or a hang the GPU is unusable, and the process must exit without clean-up: freeing
/// device memory would wait for the hung kernel. So all of it is held here.
struct Stage {
  /// Opens the GPU and loads the plug-in.
  Stage(const Job& given, Path memo_folder, std::uint64_t guard);

  Arena& add_arena(std::size_t case_index);
  void add_reference(Arena& arena, tracer::Interceptor* interceptor);

  /// Throws as PlannedContender does.
  Contender& add_entrant(Arena& arena, const Entrant& entrant, const Runtime::Module& module);

  /// Queues new inputs, and poisons all that the contender writes.
  void set(Arena& arena, Contender& contender, const Distribution& distribution);

  const Job& job;
  Path memos;
  std::uint64_t guard_bytes;
  Gpu gpu;
  Queue queue;
  Instruments instruments;
  const Task& task;
  Secrets secrets;
  std::deque<Arena> arenas;
};

}  // namespace tuner::harness
