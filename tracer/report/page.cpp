#include "tracer/report/page.hpp"

#include <fmt/format.h>

#include "platform/json.hpp"
#include "tracer/report/documents.hpp"
#include "tracer/report/lanes.hpp"
#include "tracer/report/pipeline_text.hpp"
#include "tracer/report/text.hpp"

namespace tuner::tracer {
namespace {

/// About 30 MB of page.
constexpr std::size_t most_steps = 4'000'000;

Json warps_document(const SmTracks& sm) {
  Json document{{"origin_ns", sm.origin_ns},
                {"cycles_per_ns", sm.cycles_per_ns},
                {"lanes", Json::array()},
                {"tensor", Json::array()}};
  for (const auto& lane : warp_lanes(sm)) {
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
  for (const Stint stint : tensor_stints(sm, 0)) {
    document["tensor"].push_back({stint.start, stint.end});
  }
  return document;
}

Json exhibit_document(const Exhibit& exhibit, std::size_t& steps_left) {
  const Explanation& explanation = *exhibit.explanation;
  const Trace& trace = *explanation.trace;
  const Json head = head_document(trace);
  Json document = explanation_document(explanation);
  document.update({{"name", exhibit.name},
                   {"origin", exhibit.origin},
                   {"title", title_of(trace)},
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
  auto blocks = block_lanes(trace);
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

/// Inside a script element, only a `<` can end it. In JSON, that stands only in strings.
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

std::string write_page(const std::vector<Exhibit>& exhibits, bool compared, const Json& campaign,
                       const Path& parts) {
  Json data{{"traces", Json::array()}, {"difference", nullptr}, {"campaign", campaign}};
  for (const Exhibit& exhibit : exhibits) {
    std::size_t steps_left = most_steps / exhibits.size();
    data["traces"].push_back(exhibit_document(exhibit, steps_left));
  }
  if (compared) {
    data["difference"] = difference_document(
        find_difference(*exhibits.at(0).explanation, *exhibits.at(1).explanation));
  }
  std::string script;
  for (const char* part :
       {"elements.js", "timeline.js", "phases.js", "chip.js", "campaign.js", "main.js"}) {
    script += read_file(parts / part);
  }
  return fmt::format(fmt::runtime(read_file(parts / "page.html")),
                     fmt::arg("style", read_file(parts / "page.css")),
                     fmt::arg("data", as_script_data(data)), fmt::arg("script", script));
}

}  // namespace tuner::tracer
