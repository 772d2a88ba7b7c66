// The part of the trace server that receives copies of launches, and measures them.
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <thread>

#include "platform/text.hpp"
#include "platform/timed_step.hpp"
#include "tracer/model/kernel_name.hpp"
#include "tracer/records/unsampled_blocks.hpp"
#include "tracer/session/trace_server.hpp"

namespace tuner::tracer {
namespace {

/// In a program with more kernels than this, only the longest gets experiments by default.
constexpr std::size_t most_kernels_all_experimented = 32;
/// The copies take turns on the GPU, so more threads would only wait.
constexpr unsigned most_measuring_threads = 8;

/// A copy that takes longer than this is waiting for something that only its program did.
double longest_copy_seconds(std::uint64_t span_ns) {
  return 2 + 4 * 1e-9 * static_cast<double>(span_ns);
}

/// `spans_ns` are the kernels' lengths, the longest first.
std::vector<PrivateLaunch::Timeout> divide_experiment_time(
    const CopySetup& copying, const std::vector<std::uint64_t>& spans_ns) {
  const std::size_t kernels = spans_ns.size();
  const std::size_t chosen = std::min(
      kernels,
      copying.experimented_kernels.value_or(kernels > most_kernels_all_experimented ? 1 : kernels));
  double total_ns = 0;
  for (std::size_t index = 0; index < chosen; ++index) {
    total_ns += static_cast<double>(spans_ns[index]);
  }
  std::vector<PrivateLaunch::Timeout> times(kernels);
  for (std::size_t index = 0; index < chosen; ++index) {
    const double share = static_cast<double>(spans_ns[index]) / total_ns;
    times[index] = copying.experiment_time * (copying.shares_experiment_time ? share : 1);
  }
  return times;
}

}  // namespace

LaunchCopies::Key TraceServer::Launch::key() const {
  const LaunchShape& shape = request.rings.shape;
  return {binary->sha256, request.kernel, shape.grid, shape.block, shape.cluster_blocks};
}

void TraceServer::answer_copying(const Channel& channel, const protocol::Message& message) {
  if (!copies_) throw std::invalid_argument("it sent a message that was not asked for");
  if (const auto* offer = std::get_if<protocol::CopyOffer>(&message)) {
    protocol::send(channel,
                   protocol::Decision{.trace = copies_->wants(launches_.at(offer->launch).key())});
  } else if (const auto* copy = std::get_if<protocol::Copy>(&message)) {
    const Launch& launch = launches_.at(copy->launch);
    if (copies_->receive(channel, launch.key(), *copy) && !context_.process) {
      // It gets ready while the program runs.
      context_.process = std::make_unique<RelaunchProcess>(launch.request.gpu, copies_->folder(),
                                                           context_.run_confined);
    }
  } else {
    const auto& failed = std::get<protocol::NotCopied>(message);
    (*copies_)[launches_.at(failed.launch).key()].problem = failed.reason;
  }
}

std::unique_ptr<CopiedLaunch> TraceServer::open_copy(const Launch& launch, bool is_brief) {
  const std::scoped_lock lock(mutex_);
  const LaunchCopies::Copy& copy = (*copies_)[launch.key()];
  serving::Restore restore{.folder = copies_->folder(),
                           .capture = {},
                           .timeout_seconds = longest_copy_seconds(copy.span_ns)};
  CopyOptions options{.warps_to_hold = launch.request.warps_to_hold, .is_brief = is_brief};
  if (const CaptureFolder* given = setup_.copying ? setup_.copying->capture : nullptr) {
    restore.folder = absolute(given->path());
    restore.capture = given->capture();
  } else if (copy.capture) {
    restore.capture = *copy.capture;
    restore.capture.cubin = launch.binary->bytes;
    restore.bytes_in_chunk = protocol::copy_chunk_bytes;
    options.occupancy = copy.occupancy;
  } else {
    return nullptr;
  }
  return std::make_unique<CopiedLaunch>(std::move(restore), launch.request.gpu, context_,
                                        copies_->folder(), options);
}

void TraceServer::measure(const Launch& launch, const MetricsOptions& options) {
  if (!launch.trace) return;
  Trace& trace = program_.traces[*launch.trace];
  try {
    // Precise times for each of many kernels would take seconds.
    const bool is_brief = options.experiment_time == PrivateLaunch::Timeout::zero() &&
                          launches_.size() > most_kernels_all_experimented;
    const std::unique_ptr<CopiedLaunch> copy = open_copy(launch, is_brief);
    if (copy) tracer_.add_metrics(trace, launch.binary->bytes, *copy, options);
  } catch (const std::runtime_error& error) {
    const std::scoped_lock turn(context_.turn);
    context_.process.reset();
    trace.metrics.reset();
    trace.metrics_problem = error.what();
  }
  const std::scoped_lock lock(mutex_);
  for (const Launch& other : launches_) {
    if (!other.trace || other.key() != launch.key()) continue;
    if (other.trace != launch.trace) {
      program_.traces[*other.trace].metrics = trace.metrics;
      program_.traces[*other.trace].metrics_problem = trace.metrics_problem;
      fit_sample_to_counts(program_.traces[*other.trace]);
    }
    saver_.save_trace(program_, *other.trace);
  }
}

void TraceServer::add_metrics(const CopySetup& copying) {
  const TimedStep step("measuring");
  std::vector<const Launch*> chosen;
  std::set<LaunchCopies::Key> keys;
  for (const Launch& launch : launches_) {
    const bool has_copy = copying.capture != nullptr || (*copies_)[launch.key()].capture;
    if (launch.trace && has_copy && keys.insert(launch.key()).second) chosen.push_back(&launch);
  }
  const auto span_of = [&](const Launch* launch) { return (*copies_)[launch->key()].span_ns; };
  std::ranges::stable_sort(chosen, std::greater(), span_of);
  std::vector<std::uint64_t> spans_ns(chosen.size());
  std::ranges::transform(chosen, spans_ns.begin(), span_of);
  const auto experiment_times = divide_experiment_time(copying, spans_ns);
  if (!copying.experimented_kernels && chosen.size() > most_kernels_all_experimented &&
      copying.experiment_time > PrivateLaunch::Timeout::zero()) {
    notice(fmt::format(
        "only the longest of the {} kernels got experiments, so the others' gains are estimates. "
        "Choose fewer with --kernel, or pass --experiment-kernels",
        chosen.size()));
    saver_.save_index(program_.index);
  }

  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t index = 0; (index = next++) < chosen.size();) {
      const protocol::SpliceRequest& request = chosen[index]->request;
      {
        const std::scoped_lock lock(mutex_);
        setup_.say(fmt::format("measuring a copy of {} ({} of {})",
                               clip(short_name(request.kernel), 100), index + 1, chosen.size()));
      }
      measure(*chosen[index], {.source = splice_options(request),
                               .experiment_time = experiment_times[index],
                               .rings = request.rings});
    }
  };
  // Half of the cores stay free, since experiments have a time limit.
  std::vector<std::future<void>> others(
      std::clamp(std::thread::hardware_concurrency() / 2, 1U, most_measuring_threads) - 1);
  for (std::future<void>& other : others) other = std::async(std::launch::async, work);
  work();
  for (std::future<void>& other : others) other.get();
}

void TraceServer::explain_missing_metrics(const std::string& otherwise) {
  for (const Launch& launch : launches_) {
    if (!launch.trace) continue;
    Trace& trace = program_.traces[*launch.trace];
    if (trace.metrics || !trace.metrics_problem.empty()) continue;
    trace.metrics_problem = (*copies_)[launch.key()].problem;
    if (trace.metrics_problem.empty() && launch.request.in_graph &&
        !(*copies_)[launch.key()].capture) {
      trace.metrics_problem =
          "it overlaps other kernels of its graph, so its copy needs another launch of the graph";
    }
    if (trace.metrics_problem.empty()) trace.metrics_problem = otherwise;
    saver_.save_trace(program_, *launch.trace);
  }
}

}  // namespace tuner::tracer
