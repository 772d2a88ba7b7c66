#pragma once

#include <future>

#include "tracer/trace/trace_folder.hpp"

namespace tuner::tracer {

/// Writes a folder of traces in the background, in the order of the calls.
class TraceSaver {
 public:
  explicit TraceSaver(const TraceFolder& folder) : folder_(folder) {}

  // These two take a copy of what they save.
  void save_trace(const TracedProgram& program, std::size_t number);
  void save_index(const TraceIndex& index);

  /// Waits for all that was asked for. Throws the first failure, after which nothing was written.
  void finish();

 private:
  const TraceFolder& folder_;
  std::future<void> last_ = std::async(std::launch::deferred, [] {});
};

}  // namespace tuner::tracer
