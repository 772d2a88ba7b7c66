#include "tracer/pictures/perfetto.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "platform/json.hpp"
#include "tracer/pictures/rows.hpp"
#include "tracer/pipeline/stages.hpp"
#include "tracer/report/text.hpp"

namespace tuner::tracer {
namespace {

std::string quote(const std::string& text) { return dump(text); }

/// Perfetto rounds a slice's start and duration separately. Both must be whole nanoseconds, or
/// adjacent slices would overlap.
std::string microseconds(std::uint64_t ns) { return fmt::format("{}.{:03}", ns / 1000, ns % 1000); }

Span span_of(const SmTracks& sm, CycleRange range) {
  const auto ns = [&](Cycle cycle) {
    return static_cast<std::uint64_t>(
        std::llround(std::clamp(sm.nanoseconds(cycle), 0.0, 1.0 * Span::latest_ns)));
  };
  return {ns(range.start), ns(range.end)};
}

class Writer {
 public:
  explicit Writer(std::ostream& out) : out_(out) {}

  void add(const Trace& trace) {
    auto blocks = block_rows(trace);
    for (const std::uint32_t sm : kept_sms(trace)) blocks.try_emplace(sm);
    for (const auto& [sm, lanes] : blocks) {
      ++process_;
      name("process_name", fmt::format("{}: SM {:03}", title_of(trace), sm));
      for (const auto& lane : lanes) {
        begin_thread("blocks");
        for (const BlockTimes* block : lane) {
          slice(quote(fmt::format("block {}", block->block)), block->span);
        }
      }
      add_kept(trace, tracks_on(trace, sm));
    }
  }

 private:
  void event(const std::string& fields) {
    out_ << fmt::format(R"({}{{"pid":{},"tid":{},{}}})", std::exchange(separator_, ",\n"), process_,
                        thread_, fields);
  }

  void name(const char* what, const std::string& text) {
    event(fmt::format(R"("ph":"M","name":"{}","args":{{"name":{}}})", what, quote(text)));
  }

  void begin_thread(const std::string& text) {
    ++thread_;
    name("thread_name", text);
  }

  /// A parent must come before its children.
  void slice(const std::string& quoted_name, Span span, const std::string& arguments = "") {
    if (span.start_ns == span.end_ns) return;
    event(fmt::format(R"("ph":"X","name":{},"ts":{},"dur":{},"args":{{{}}})", quoted_name,
                      microseconds(span.start_ns), microseconds(span.end_ns - span.start_ns),
                      arguments));
  }

  void add_kept(const Trace& trace, const SmTracks& sm) {
    for (const auto& lane : warp_rows(sm)) {
      begin_thread(fmt::format("warp {:02}, {}", lane.front()->warp->warp,
                               name_of(lane.front()->warp->role)));
      for (const Track* track : lane) {
        add_warp(sm, *track);
        for (const RegisterValues& recorded : trace.values) add_values(sm, *track, recorded);
      }
    }
    for (std::uint32_t scheduler = 0; scheduler < schedulers_in_sm; ++scheduler) {
      const std::vector<CycleRange> busy = tensor_busy_ranges(sm, scheduler);
      if (!busy.empty()) begin_thread(fmt::format("tensor core {}, modelled", scheduler));
      for (const CycleRange range : busy) slice(R"("MMA")", span_of(sm, range));
    }
  }

  void add_warp(const SmTracks& sm, const Track& track) {
    slice(quote(fmt::format("block {}", track.warp->block)),
          span_of(sm, {track.edges.front(), track.edges.back()}));
    const std::optional<Loop> loop = find_main_loop(*track.role);
    const auto stage_at = [&](std::size_t step) {
      return track.phase(step) == nullptr ? "unknown" : name_of(stage_of(*track.phase(step), loop));
    };
    for (std::size_t step = 0; step < track.steps();) {
      std::size_t end = step + 1;
      while (end < track.steps() && stage_at(end) == stage_at(step)) ++end;
      slice(quote(stage_at(step)), span_of(sm, {track.edges[step], track.edges[end]}));
      for (; step < end; ++step) {
        const PhaseTimes* phase = track.phase(step);
        if (phase == nullptr) continue;
        slice(quote(phase->name), span_of(sm, track.range(step)),
              fmt::format(R"("offset":"{:#06x}","cycles":{},"source":{})", phase->from_offset,
                          track.warp->cycles[step], quote(phase->facts.source)));
      }
    }
    for (const Access& access : track.warp->accesses) {
      if (access.step == 0 || access.addresses.empty()) continue;
      event(fmt::format(
          R"("ph":"i","s":"t","name":"access at {:#06x}","ts":{},"args":{{"address":"{:#x}"}})",
          access.offset, microseconds(span_of(sm, track.range(access.step - 1)).end_ns),
          access.addresses.front()));
    }
  }

  void add_values(const SmTracks& sm, const Track& track, const RegisterValues& recorded) {
    for (const WarpValues& warp : recorded.warps) {
      if (warp.block != track.warp->block || warp.warp != track.warp->warp) continue;
      for (std::size_t pass = 0; pass < warp.values.size(); ++pass) {
        const Cycle start = track.edges.front();
        event(fmt::format(R"("ph":"i","s":"t","name":{},"ts":{},"args":{{"offset":"{:#06x}"}})",
                          quote(fmt::format("{} = {}", recorded.name, warp.values[pass])),
                          microseconds(span_of(sm, {start, start + warp.cycles[pass]}).end_ns),
                          recorded.offset));
      }
    }
  }

  std::ostream& out_;
  const char* separator_ = "\n";
  // Perfetto treats id 0 as the idle task.
  std::size_t process_ = 0;
  std::size_t thread_ = 1;
};

}  // namespace

void write_perfetto(const std::vector<const Trace*>& traces, std::ostream& out) {
  out << R"({"displayTimeUnit":"ns","traceEvents":[)";
  Writer writer(out);
  for (const Trace* trace : traces) writer.add(*trace);
  out << "\n]}\n";
}

}  // namespace tuner::tracer
