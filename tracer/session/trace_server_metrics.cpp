// The part of the trace server that chooses the launches to copy, and measures the copies.
#include <fmt/core.h>

#include <algorithm>

#include "platform/text.hpp"
#include "tracer/nvidia/splice/access_checks.hpp"
#include "tracer/session/copied_launch.hpp"
#include "tracer/session/trace_server.hpp"

namespace tuner::tracer {
namespace {

/// A copy that takes longer than this is waiting for something that only its program did.
double longest_copy_seconds(std::uint64_t span_ns) {
  return 2 + 4 * 1e-9 * static_cast<double>(span_ns);
}

}  // namespace

LaunchCopies::Key TraceServer::Launch::key() const {
  const LaunchShape& shape = request.rings.shape;
  return {binary_sha256, request.kernel, shape.grid, shape.block, shape.cluster_blocks};
}

bool TraceServer::wants_copy(const Launch& launch) {
  if (launch.probed && nvidia::uses_textures(launch.probed->listing)) {
    (*copies_)[launch.key()].problem = "it uses textures or surfaces, which are not copied";
  }
  return copies_->wants(launch.key());
}

void TraceServer::measure(const Launch& launch, const CopySetup& copying, CopyContext& context) {
  const LaunchCopies::Copy& copy = (*copies_)[launch.key()];
  if (!launch.trace || !copy.capture) return;
  Trace& trace = program_.traces[*launch.trace];
  try {
    CopiedLaunch copied({copy.folder, *copy.capture, 0, longest_copy_seconds(copy.span_ns)},
                        launch.request.gpu, context, copies_->folder());
    tracer_.add_metrics(trace, copy.capture->cubin, copied,
                        {.source = splice_options(launch.request),
                         .experiment_time = copying.experiment_time,
                         .rings = launch.request.rings});
  } catch (const std::runtime_error& error) {
    context.process.reset();
    trace.metrics.reset();
    trace.metrics_problem = error.what();
  }
  for (const Launch& other : launches_) {
    if (!other.trace || other.key() != launch.key()) continue;
    if (other.trace != launch.trace) {
      program_.traces[*other.trace].metrics = trace.metrics;
      program_.traces[*other.trace].metrics_problem = trace.metrics_problem;
    }
    folder_.save_trace(program_, *other.trace);
  }
}

void TraceServer::add_metrics(const CopySetup& copying) {
  std::map<LaunchCopies::Key, const Launch*> first_traced;
  for (const Launch& launch : launches_) {
    if (!launch.trace) continue;
    first_traced.try_emplace(launch.key(), &launch);
    if (copying.capture == nullptr) continue;
    LaunchCopies::Copy& copy = (*copies_)[launch.key()];
    copy.capture = copying.capture->capture();
    copy.folder = absolute(copying.capture->path());
  }
  std::vector<LaunchCopies::Key> keys = copies_->keep_longest();
  std::erase_if(keys, [&](const auto& key) { return !first_traced.contains(key); });
  CopyContext context{.cupti = copying.cupti};
  for (std::size_t index = 0; index < keys.size(); ++index) {
    setup_.say(fmt::format("measuring a copy of {} ({} of {})", clip(keys[index].kernel, 100),
                           index + 1, keys.size()));
    measure(*first_traced.at(keys[index]), copying, context);
  }
}

void TraceServer::explain_missing_metrics(const std::string& otherwise) {
  for (const Launch& launch : launches_) {
    if (!launch.trace) continue;
    Trace& trace = program_.traces[*launch.trace];
    if (trace.metrics || !trace.metrics_problem.empty()) continue;
    trace.metrics_problem = (*copies_)[launch.key()].problem;
    if (trace.metrics_problem.empty()) {
      trace.metrics_problem =
          launch.request.in_graph ? "launches in a graph are not copied" : otherwise;
    }
    folder_.save_trace(program_, *launch.trace);
  }
}

}  // namespace tuner::tracer
