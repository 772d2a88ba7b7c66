#include "tracer/report/documents.hpp"

#include "platform/json.hpp"
#include "tracer/report/limit_text.hpp"
#include "tracer/report/text.hpp"

namespace tuner::tracer {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StallShare, reason, share)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PathShare, name, share)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LoopIteration, cycles, flops)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TensorUse, flops, busy_share, softmax_overlap, epilogue_overlap)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Limit, kind, share_of_peak, microseconds, bytes, flops,
                                   peak_bytes_per_second, peak_flops_per_second)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Stride, bytes, share)

namespace {

Json reference_to(const PhaseTimes* phase) {
  if (phase == nullptr) return nullptr;
  return {{"name", phase->name},
          {"from_offset", phase->from_offset},
          {"to_offset", phase->to_offset},
          {"source", phase->facts.source}};
}

Json waker_document(const Waker& waker) {
  return {{"role", waker.role->name},        {"phase", reference_to(waker.phase)},
          {"with_copy", waker.with_copy},    {"latency_cycles", waker.latency_cycles},
          {"buffers", waker.buffers},        {"release", reference_to(waker.release)},
          {"held_cycles", waker.held_cycles}};
}

Json phase_document(const PhaseAccount& account) {
  Json document = *account.phase;
  document.erase("facts");
  document.update({{"source", account.phase->facts.source},
                   {"stage", account.stage},
                   {"share", account.share},
                   {"lost_share", account.exposed},
                   {"overlap_share", account.overlap},
                   {"blocked_share", account.blocked},
                   {"waits_for", account.waker ? waker_document(*account.waker) : Json()},
                   {"stalls", account.stalls}});
  return document;
}

Json role_document(const Explanation& explanation, const RoleTimes& role, const Filter& filter) {
  Json document{{"name", role.name},
                {"warps", role.warps},
                {"total_cycles", role.total_cycles},
                {"phases", Json::array()}};
  for (const PhaseAccount& account : explanation.phases) {
    if (account.role == &role && filter.admits(role.name, *account.phase)) {
      document["phases"].push_back(phase_document(account));
    }
  }
  return document;
}

Json memory_document(const MemoryUse& use) {
  Json document{{"repeated_on_sm_share", use.repeated_on_sm_share},
                {"median_repeat_cycles", use.median_repeat_cycles},
                {"traffic", Json::array()},
                {"orders", Json::array()}};
  for (const Traffic& traffic : use.traffic) {
    document["traffic"].push_back({{"direction", traffic.footprint.direction},
                                   {"footprint_bytes", traffic.footprint.bytes},
                                   {"bytes_asked", traffic.bytes_asked},
                                   {"bytes_moved", traffic.bytes_moved},
                                   {"reuse", traffic.reuse()}});
  }
  for (const AccessOrder& order : use.orders) {
    document["orders"].push_back({{"offset", order.access->offset},
                                  {"across_lanes", order.across_lanes},
                                  {"along_warp", order.along_warp}});
  }
  return document;
}

Json groups_document(const ChipUse& use) {
  Json document = Json::array();
  for (const GpcUse& each : use.groups) {
    document.push_back({{"group", each.place.group},
                        {"partition", each.place.partition},
                        {"sms", each.place.sms},
                        {"sms_used", each.sms_used},
                        {"blocks", each.blocks},
                        {"end_ns", each.end_ns},
                        {"slowness", each.slowness}});
  }
  return document;
}

Json selection_document(const Selection& selection) {
  Json document{{"count", selection.count}, {"phases", Json::array()}, {"earliest", Json::array()}};
  for (const PhaseSteps& sum : selection.phases) {
    document["phases"].push_back({{"role", sum.role},
                                  {"phase", reference_to(sum.phase)},
                                  {"count", sum.count},
                                  {"median_cycles", sum.median_cycles},
                                  {"max_cycles", sum.max_cycles},
                                  {"total_cycles", sum.total_cycles}});
  }
  for (const Step& step : selection.earliest) {
    document["earliest"].push_back({{"block", step.warp->block},
                                    {"warp", step.warp->warp},
                                    {"phase", reference_to(step.phase)},
                                    {"start_microseconds", step.start_microseconds},
                                    {"cycles", step.cycles}});
  }
  return document;
}

Json side_document(const GapSide& side) {
  Json document{{"microseconds", side.microseconds},
                {"cycles_per_megaflop", side.cycles_per_megaflop},
                {"phases", Json::array()}};
  for (const PhaseTimes* phase : side.phases) document["phases"].push_back(reference_to(phase));
  return document;
}

Json kernel_document(const Explanation& kernel) {
  return {{"kernel", kernel.trace->kernel},
          {"label", kernel.trace->label},
          {"microseconds", kernel.microseconds},
          {"tensor", kernel.tensor},
          {"turn", kernel.turn},
          {"trust", describe_trust(*kernel.trace)}};
}

}  // namespace

Json explanation_document(const Explanation& explanation, const Filter& filter) {
  const Trace& trace = *explanation.trace;
  Json document = summary_document(trace);
  document.update(
      {{"roles", Json::array()},
       {"limit", explanation.limit},
       {"findings", Json::array()},
       {"lines", Json::array()},
       {"experiments", trace.metrics ? Json(trace.metrics->experiments) : Json::array()},
       {"pacing_role", explanation.pacing == nullptr ? Json() : Json(explanation.pacing->name)},
       {"turn", explanation.turn},
       {"critical_path", explanation.critical_path},
       {"tensor", explanation.tensor},
       {"tensor_notice", explanation.tensor_notice},
       {"warnings", explanation.warnings},
       {"tile_turns", explanation.tile_turns},
       {"memory", explanation.memory ? memory_document(*explanation.memory) : Json()},
       {"sm_groups", explanation.chip ? groups_document(*explanation.chip) : Json()},
       {"sampled_blocks", explanation.sampled_blocks},
       {"no_stalls_because", trace.sampling.counts.empty() ? Json(trace.sampling.problem) : Json()},
       {"trust", describe_trust(trace)}});
  for (const RoleTimes& role : trace.roles) {
    if (role.name == filter.role.value_or(role.name)) {
      document["roles"].push_back(role_document(explanation, role, filter));
    }
  }
  for (const Finding& finding : explanation.findings) {
    document["findings"].push_back(
        {{"cause", finding.cause},
         {"gain_microseconds", finding.gain_share * explanation.microseconds},
         {"gain_percent", 100 * finding.gain_share},
         {"measured", finding.experiment != nullptr},
         {"basis", describe_basis(finding)},
         {"source", finding.source},
         {"title", finding.title},
         {"evidence", finding.evidence},
         {"remedy", finding.remedy},
         {"phase", reference_to(finding.phase)}});
  }
  for (const LineCost& line : explanation.lines) {
    document["lines"].push_back({{"file", line.source->file},
                                 {"line", line.source->line},
                                 {"text", line.source->text},
                                 {"share", line.share},
                                 {"instructions", line.instructions}});
  }
  if (filter.picks_steps()) document["selection"] = selection_document(select_steps(trace, filter));
  return document;
}

Json difference_document(const Difference& difference) {
  Json document{{"first", kernel_document(*difference.first)},
                {"second", kernel_document(*difference.second)},
                {"difference_microseconds", difference.microseconds()},
                {"remainder_microseconds", difference.remainder_microseconds},
                {"work_ratio", difference.work_ratio},
                {"gaps", Json::array()}};
  for (const Gap& gap : difference.gaps) {
    document["gaps"].push_back({{"name", gap.name},
                                {"role", gap.role},
                                {"stage", gap.stage},
                                {"microseconds", gap.microseconds()},
                                {"first", side_document(gap.first)},
                                {"second", side_document(gap.second)}});
  }
  return document;
}

}  // namespace tuner::tracer
