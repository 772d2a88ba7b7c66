#include "tracer/session/trace_server.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "platform/text.hpp"
#include "platform/timed_step.hpp"
#include "tracer/model/kernel_name.hpp"

namespace tuner::tracer {

namespace {

/// The overhead was measured on a whole chain. This rescales it to the kernel's own time in that
/// chain, and drops the unprobed time, which is the chain's.
void scale_to_own_time(Trace& trace, std::uint32_t launches_in_chain) {
  const double own_ns = static_cast<double>(trace.span_ns) * launches_in_chain;
  const double chain_ns = 1000 * std::exchange(trace.microseconds, {}).value_or(0);
  const double scale = chain_ns / std::max(own_ns, 1.0);
  trace.overhead_percent = scale * trace.overhead_percent.value_or(0);
  trace.overhead_error_percent = scale * trace.overhead_error_percent.value_or(0);
}

}  // namespace

TraceServer::TraceServer(TraceSetup setup, const Path& folder, const Path& nvdisasm)
    : setup_(std::move(setup)),
      folder_(folder),
      tracer_({nvdisasm}, setup_.retention),
      program_{setup_.index, {}} {
  folder_.save_index(program_.index);
  if (setup_.copying) {
    copies_ = std::make_unique<LaunchCopies>(setup_.copying->limits);
    context_.cupti = setup_.copying->cupti;
    context_.run_confined = setup_.copying->run_confined;
  }
  setup_.settings.copies = setup_.copying && setup_.copying->capture == nullptr;
  server_ = std::make_unique<SocketServer>(std::bind_front(&TraceServer::serve, this));
}

void TraceServer::serve(const Channel& channel) {
  try {
    SentBinaries binaries;
    while (auto message = protocol::receive(channel)) {
      if (answer_splicing(channel, *message, binaries)) continue;
      const std::scoped_lock lock(mutex_);
      answer(channel, *message);
    }
  } catch (const std::exception& error) {
    const std::scoped_lock lock(mutex_);
    program_.index.notices.push_back(fmt::format("a process goes on untraced: {}", error.what()));
  }
}

protocol::Settings TraceServer::greet() {
  const TimedStep step("start: await the GPU's checks");
  if (!setup_.findings.valid()) return setup_.settings;
  const GpuFindings findings = std::exchange(setup_.findings, {}).get();
  chip_ = findings.chip;
  if (findings.sampling_problem) {
    setup_.settings.samples_stalls = false;
    setup_.unsampled.problem = *findings.sampling_problem;
  }
  return setup_.settings;
}

void TraceServer::answer(const Channel& channel, const protocol::Message& message) {
  if (std::holds_alternative<protocol::Hello>(message)) {
    protocol::send(channel, greet());
  } else if (const auto* offer = std::get_if<protocol::Offer>(&message)) {
    protocol::send(channel, decide(*offer));
  } else if (const auto* ended = std::get_if<protocol::Ended>(&message)) {
    protocol::send(channel, protocol::Done{ended->launch, collect(channel, *ended)});
  } else if (const auto* began = std::get_if<protocol::Began>(&message)) {
    Launch& launch = launches_.at(began->launch);
    launch.request.is_ahead = false;
    launch.request.parameters = began->parameters;
    launch.replaces = began->replaces;
  } else if (const auto* timed = std::get_if<protocol::Timed>(&message)) {
    Launch& launch = launches_.at(timed->launch);
    std::ranges::copy(timed->plain_microseconds,
                      std::back_inserter(launch.times.plain_microseconds));
    std::ranges::copy(timed->probed_microseconds,
                      std::back_inserter(launch.times.probed_microseconds));
    launch.launches_in_chain = timed->launches_in_chain;
  } else if (const auto* sampled = std::get_if<protocol::Sampled>(&message)) {
    launches_.at(sampled->launch).sampling = sampled->sampling;
  } else if (const auto* refused = std::get_if<protocol::Refused>(&message)) {
    refuse(refused->kernel, refused->reason);
  } else if (const auto* said = std::get_if<protocol::Notice>(&message)) {
    notice(said->text);
  } else if (const auto* origin = std::get_if<OriginCount>(&message)) {
    log_.origins.push_back(*origin);
  } else if (const auto* shared = std::get_if<SharedBuffer>(&message)) {
    log_.shared_buffers.push_back(*shared);
  } else {
    answer_copying(channel, message);
  }
}

SpliceOptions TraceServer::splice_options(const protocol::SpliceRequest& request) const {
  return {setup_.settings.probes, setup_.sites, true,        request.warps_to_hold,
          setup_.sources,         request.home, setup_.full, setup_.values};
}

std::uint64_t TraceServer::collect(const Channel& channel, const protocol::Ended& ended) {
  Launch& launch = launches_.at(ended.launch);
  const protocol::SpliceRequest& request = launch.request;
  const auto probed = std::exchange(launch.probed, std::nullopt);
  if (!probed) return 0;
  if (ended.ending != Ending::finished) {
    const std::string what =
        ended.ending == Ending::hang
            ? fmt::format("had not ended after {} s, so its process was killed",
                          setup_.settings.timeout_seconds)
            : "faulted, or an earlier one did: " + ended.error;
    if (setup_.settings.probes != ProbeKind::diagnostic) {
      refuse(request.kernel,
             fmt::format("the launch {}; `--probes diagnostic` shows where its warps were", what));
      return 0;
    }
    notice(fmt::format("the launch of {} {}", clip(short_name(request.kernel), 100), what));
  }

  std::mutex reading;
  const auto read = [&](const Rows& rows, std::span<std::uint32_t> words) {
    const std::scoped_lock lock(reading);
    protocol::send(channel, protocol::Read{rows});
    const std::optional<Bytes> bytes = channel.receive();
    if (!bytes || bytes->size() != words.size_bytes()) return false;
    std::memcpy(words.data(), bytes->data(), bytes->size());
    return true;
  };
  auto result = tracer_.read_trace(
      *probed, {read, request.parameters, request.sm_count, request.tick_ns},
      {request.gpu.name, ended.ending, ended.occupancy_lost_percent, ended.overlap_lost});
  if (const auto* refusal = std::get_if<Refusal>(&result)) {
    refuse(request.kernel, refusal->reason);
    return 0;
  }
  return store(launch, std::get<Trace>(std::move(result)),
               request.in_graph ? "launches in a graph are not sampled"
                                : "the program did not launch it again");
}

std::uint64_t TraceServer::store(Launch& launch, Trace trace, const std::string& why_unsampled) {
  if (chip_ && chip_->card == launch.request.gpu.card) trace.chip = chip_;
  trace.sampling = setup_.unsampled;
  if (setup_.settings.samples_stalls) trace.sampling.problem = why_unsampled;
  const std::uint64_t span_ns = trace.span_ns;
  if (copies_) (*copies_)[launch.key()].span_ns = std::max<std::uint64_t>(span_ns, 1);
  const std::string kernel = clip(short_name(launch.request.kernel), 100);
  if (launch.replaces) {
    Launch& replaced = launches_.at(*launch.replaces);
    replaced.probed.reset();
    launch.trace = std::exchange(replaced.trace, std::nullopt);
  }
  if (launch.trace) {
    program_.traces[*launch.trace] = std::move(trace);
    notice(fmt::format(
        "the trace of {} is of a later launch: the chosen one lost its overlap with the previous "
        "kernel while it was spliced",
        kernel));
  } else {
    launch.trace = program_.traces.size();
    program_.index.files.push_back(folder_.claim_file(*launch.trace, trace));
    program_.traces.push_back(std::move(trace));
    setup_.say("traced " + kernel);
  }
  saver_.save_trace(program_, *launch.trace);
  saver_.save_index(program_.index);
  return span_ns;
}

void TraceServer::refuse(const std::string& kernel, const std::string& reason) {
  const RefusedKernel refusal{kernel, reason};
  if (std::ranges::count(program_.index.refused, refusal) != 0) return;
  program_.index.refused.push_back(refusal);
  setup_.say(fmt::format("{} is not traced: {}", clip(short_name(kernel), 100), reason));
}

void TraceServer::notice(const std::string& text) {
  if (std::ranges::count(program_.index.notices, text) != 0) return;
  program_.index.notices.push_back(text);
  setup_.say(text);
}

void TraceServer::add_repeats(const Launch& repeated) {
  const bool is_timed = repeated.times.are_comparable();
  if (!is_timed && !repeated.sampling) return;
  for (const Launch& launch : launches_) {
    if (!launch.trace || launch.request.in_graph ||
        launch.binary->sha256 != repeated.binary->sha256 ||
        launch.request.kernel != repeated.request.kernel ||
        launch.request.rings.shape != repeated.request.rings.shape) {
      continue;
    }
    Trace& trace = program_.traces[*launch.trace];
    if (repeated.sampling) trace.sampling = *repeated.sampling;
    if (is_timed) repeated.times.add_to(trace);
    if (is_timed && repeated.launches_in_chain > 0) {
      scale_to_own_time(trace, repeated.launches_in_chain);
    }
    saver_.save_trace(program_, *launch.trace);
  }
}

TracedProgram TraceServer::finish(const std::string& program_ending, bool measures) {
  server_.reset();
  for (const Launch& launch : launches_) {
    if (launch.probed && !launch.request.is_ahead &&
        std::ranges::count(program_.index.refused, launch.request.kernel, &RefusedKernel::name) ==
            0) {
      refuse(launch.request.kernel, "its process ended before the launch did");
    }
  }
  trace_deferred(measures);
  if (const auto reason = setup_.selection.explain_emptiness();
      reason && program_.index.notices.empty()) {
    notice(*reason);
  }
  for (const Launch& launch : launches_) add_repeats(launch);
  for (const Trace& trace : program_.traces) {
    if (!trace.overlap_lost) continue;
    notice(
        fmt::format("{} is a programmatic dependent launch, and lost its overlap while it was "
                    "spliced. No later "
                    "launch of the same shape could take its place",
                    clip(short_name(trace.kernel), 100)));
  }
  program_.index.program_ending = program_ending;
  saver_.save_index(program_.index);
  if (setup_.copying && measures) {
    add_metrics(*setup_.copying);
    explain_missing_metrics("no copy of it was taken");
  } else if (setup_.copying) {
    explain_missing_metrics("the run was stopped before its copy could be measured");
  }
  for (const Launch& launch : launches_) {
    if (launch.trace && !program_.traces[*launch.trace].overhead_percent &&
        !launch.times.plain_microseconds.empty()) {
      notice(
          fmt::format("the later launches of {} are too few or too uneven to measure overhead on",
                      clip(short_name(launch.request.kernel), 100)));
    }
  }
  saver_.save_index(program_.index);
  {
    const TimedStep step("end: remove the copies");
    context_.process.reset();
    copies_.reset();
  }
  saver_.finish();
  return std::move(program_);
}

}  // namespace tuner::tracer
