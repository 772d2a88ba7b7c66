#include "tracer/pictures/page.hpp"

#include <fmt/format.h>

#include "platform/json.hpp"
#include "platform/templates.hpp"
#include "tracer/model/kernel_name.hpp"
#include "tracer/pictures/rows.hpp"
#include "tracer/report/documents.hpp"
#include "tracer/report/pipeline_text.hpp"
#include "tracer/report/text.hpp"

namespace tuner::tracer {
namespace {

/// This many steps make a page of about 30 MB.
constexpr std::size_t most_steps = 4'000'000;

Json warps_document(const SmTracks& sm) {
  Json document{{"origin_ns", sm.origin_ns},
                {"cycles_per_ns", sm.cycles_per_ns},
                {"lanes", Json::array()},
                {"tensor", Json::array()}};
  for (const auto& lane : warp_rows(sm)) {
    Json& tracks = document["lanes"].emplace_back();
    for (const Track* track : lane) {
      const WarpTimes& warp = *track->warp;
      tracks.push_back({{"block", warp.block},
                        {"warp", warp.warp},
                        {"role", warp.role},
                        {"start", track->edges.front()},
                        {"phases", warp.phases},
                        {"cycles", warp.cycles}});
    }
  }
  for (const CycleRange range : tensor_busy_ranges(sm, 0)) {
    document["tensor"].push_back({range.start, range.end});
  }
  return document;
}

Json page_trace_document(const PageTrace& shown, std::size_t& steps_left) {
  const Explanation& explanation = *shown.explanation;
  const Trace& trace = *explanation.trace;
  const Json head = head_document(trace);
  Json document = explanation_document(explanation);
  document.update({{"name", shown.name},
                   {"origin", shown.origin},
                   {"title", title_of(trace)},
                   {"signature", demangled(trace.kernel)},
                   {"text", describe(explanation)},
                   {"time_microseconds", explanation.microseconds},
                   {"listing", head["listing"]},
                   {"samples", head["sampling"]["counts"]},
                   {"chip", trace.chip},
                   {"sms_left_out", 0},
                   {"sms", Json::array()}});
  for (const PhaseAccount& account : explanation.phases) {
    const auto role = static_cast<std::size_t>(account.role - trace.roles.data());
    const auto phase = static_cast<std::size_t>(account.phase - account.role->phases.data());
    document["roles"][role]["phases"][phase].update(
        {{"code", head["roles"][role]["phases"][phase]["facts"]["code"]},
         {"wait", describe_wait(explanation, account)}});
  }
  auto blocks = block_rows(trace);
  for (const std::uint32_t sm : kept_sms(trace)) blocks.try_emplace(sm);
  for (const auto& [number, lanes] : blocks) {
    Json& sm = document["sms"].emplace_back(
        Json{{"id", number}, {"blocks", Json::array()}, {"kept", nullptr}});
    for (const auto& lane : lanes) {
      Json& row = sm["blocks"].emplace_back();
      for (const BlockTimes* block : lane) {
        row.push_back({block->span.start_ns, block->span.end_ns, block->block});
      }
    }
    const SmTracks kept = tracks_on(trace, number);
    std::size_t steps = 0;
    for (const Track& track : kept.tracks) steps += track.steps();
    if (steps > steps_left) {
      document["sms_left_out"] = document["sms_left_out"].get<int>() + 1;
    } else if (steps > 0) {
      steps_left -= steps;
      sm["kept"] = warps_document(kept);
    }
  }
  return document;
}

/// Escapes `<`, the only character that can end a script element. JSON has it only inside strings.
std::string as_script_data(const Json& json) {
  std::string text;
  for (const char letter : dump(json)) {
    if (letter == '<') {
      text += "\\u003c";
    } else {
      text += letter;
    }
  }
  return text;
}

}  // namespace

std::string write_page(const std::vector<PageTrace>& page_traces, bool compared,
                       const Json& campaign, const Path& parts) {
  Json data{{"traces", Json::array()}, {"difference", nullptr}, {"campaign", campaign}};
  for (const PageTrace& shown : page_traces) {
    std::size_t steps_left = most_steps / page_traces.size();
    data["traces"].push_back(page_trace_document(shown, steps_left));
  }
  if (compared) {
    data["difference"] = difference_document(
        find_difference(*page_traces.at(0).explanation, *page_traces.at(1).explanation));
  }
  std::string script;
  for (const char* part :
       {"elements.js", "timeline.js", "phases.js", "chip.js", "limit.js", "lines.js", "profile.js",
        "campaign.js", "program.js", "study.js", "main.js"}) {
    script += read_file(parts / part);
  }
  return fill_fields(read_file(parts / "page.html"), {{"style", read_file(parts / "page.css")},
                                                      {"data", as_script_data(data)},
                                                      {"script", script}});
}

}  // namespace tuner::tracer
