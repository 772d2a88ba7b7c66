#pragma once

#include <cstddef>
#include <variant>

#include "harness/worker/contender.hpp"
#include "harness/worker/workspace.hpp"
#include "tracer/runtime/record_buffer.hpp"
#include "tracer/splice/splicer.hpp"

namespace tuner::harness {

/// Traces launches, and measures how far each trace can be trusted.
class Tracing {
 public:
  Tracing(tracer::Splicer& splicer, Queue& queue, std::uint32_t sm_count, int rounds);

  /// `launch` is number `index` of the contender's launches.
  std::variant<tracer::Trace, tracer::Refusal> trace(Contender& contender, Workspace& workspace,
                                                     const tracer::ObservedLaunch& launch,
                                                     std::size_t index);

 private:
  tracer::Splicer& splicer_;
  Queue& queue_;
  std::uint32_t sm_count_;
  int rounds_;
  tracer::RecordBuffer buffer_;
};

}  // namespace tuner::harness
