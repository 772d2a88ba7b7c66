#include "harness/optimize/optimization_report.hpp"

#include <fmt/format.h>

#include <ranges>

#include "harness/report/campaign_report.hpp"
#include "harness/suite/suite_report.hpp"
#include "platform/json.hpp"
#include "platform/process/shell.hpp"
#include "platform/text.hpp"
#include "tracer/profile/profile_report.hpp"

namespace tuner::harness {
namespace {

using tracer::describe_duration;

constexpr std::size_t refusals_shown = 5;

std::string describe_outputs(const OutputCheck& outputs) {
  if (!outputs.mismatch.empty()) return fmt::format("The outputs differ: {}.\n", outputs.mismatch);
  if (outputs.compared == 0) {
    return "The outputs were not checked: the program shows no tensor that depends on the winners "
           "and repeats from run to run. Have it print one, and `tuner resume` compares again.\n";
  }
  return fmt::format("The outputs match within the program's own spread, in samples of {}.\n",
                     describe_count(outputs.compared, "tensor"));
}

std::string describe_gain(const EndToEnd& result) {
  const auto gain = result.speedup();
  if (!gain) return "";
  return fmt::format(
      "End to end: {}. {} takes {} without the winners and {} with them, over {} pairs "
      "of runs.\n",
      describe(*gain), result.is_by_step ? "A step" : "No loop repeats; a whole run",
      describe_duration(median(result.microseconds_without)),
      describe_duration(median(result.microseconds_with)), result.microseconds_with.size());
}

std::string describe_unfinished(const EndToEnd& so_far) {
  std::string text =
      "The check of the whole program has not ended. If it was stopped, `tuner resume` goes on "
      "with it.\n";
  if (const auto gain = so_far.speedup()) {
    text += fmt::format("So far, and unconfirmed: {:.3f}x over {} pairs of runs.\n", gain->estimate,
                        so_far.microseconds_with.size());
  }
  return text;
}

std::string describe_prospect(const Prospect& prospect) {
  std::vector<std::string_view> names;
  names.reserve(prospect.operators.size());
  for (const std::string& each : prospect.operators) names.push_back(split(each, ".").back());
  return fmt::format("{} in {}{} at {}: {:.70}", prospect.kind,
                     prospect.is_backward ? "the backward pass of " : "", prospect.function,
                     prospect.line, fmt::format("{}", fmt::join(names, ", ")));
}

Json end_to_end_document(const EndToEnd& result) {
  const auto gain = result.speedup();
  return {{"speedup", gain ? Json(gain->estimate) : Json()},
          {"interval", gain ? Json::array({gain->low, gain->high}) : Json()},
          {"outputs_match", result.outputs.matches()},
          {"outputs_compared", result.outputs.compared},
          {"by_step", result.is_by_step},
          {"microseconds_without", result.microseconds_without},
          {"microseconds_with", result.microseconds_with}};
}

Json bar_pair(const std::string& label, double before_microseconds, double after_microseconds) {
  return {{"label", label},
          {"speedup", before_microseconds / after_microseconds},
          {"before", describe_duration(before_microseconds)},
          {"after", describe_duration(after_microseconds)}};
}

}  // namespace

OptimizationReport::OptimizationReport(Path folder)
    : folder_(std::move(folder)),
      state_(read_optimization(folder_)),
      suite_(read_suite(folder_)),
      results_(state_.found ? read_task_results(folder_, suite_) : std::vector<TaskResult>()) {}

bool OptimizationReport::has_package() const {
  return state_.end_to_end && !state_.end_to_end->package.empty();
}

std::string OptimizationReport::describe_origin() const {
  std::string command = clip(suite_.command, 300) + '\n';
  if (!state_.profile) return command;
  return command + fmt::format("Recorded {} on an {}, driver {}.\n", state_.profile->started,
                               state_.profile->gpu, state_.profile->driver);
}

std::string OptimizationReport::describe_whole() const {
  if (!state_.refusal.empty()) return fmt::format("Nothing was tuned: {}.\n", state_.refusal);
  std::string text;
  if (state_.unfinished_check) text = describe_unfinished(state_.unfinished_check->so_far);
  if (!state_.end_to_end) {
    return text.empty() ? "The whole program has not been checked yet.\n" : text;
  }
  if (!text.empty()) text += "The rest is from the check of earlier winners.\n";
  const EndToEnd& result = *state_.end_to_end;
  if (result.iterations.empty()) return text + "No task has a winner to put in.\n";
  text += describe_gain(result) + describe_outputs(result.outputs);
  if (!has_package()) return text + "Every winner was left out, so there is no package.\n";
  const Path package = folder_ / result.package;
  const std::string installing =
      is_there(package) ? fmt::format("run `pip install {}`", shell_word(package.string()))
                        : "install their package, which is no longer in this folder";
  return text + fmt::format("To use the winners, {}, and add this line:\n\n    import {}\n",
                            installing, state_.package_name());
}

std::string OptimizationReport::describe_fate(const TaskResult& result) const {
  const std::string& name = result.task.name;
  if (!state_.end_to_end || !state_.end_to_end->iterations.contains(name)) {
    return describe_standing(result);
  }
  const EndToEnd& checked = *state_.end_to_end;
  if (checked.left_out.contains(name)) return "left out: " + checked.left_out.at(name);
  const int iteration = checked.iterations.at(name);
  if (iteration != 0) return fmt::format("kept: iteration {}", iteration);
  if (!result.best || !result.best->unconfirmed) return "kept: the seed";
  return fmt::format("kept: the seed; iteration {} is {}", result.best->iteration,
                     describe_standing(result));
}

std::string OptimizationReport::list_tasks() const {
  if (results_.empty()) return "";
  std::string text = fmt::format("{:<30} {:>7} {:>10} {:>10} {:>10} {:>10}\n", "task", "calls",
                                 "eager", "reference", "best", "iterations");
  for (const TaskResult& each : results_) {
    const Prospect& prospect = state_.prospect(each.task.name);
    text +=
        fmt::format("{:<30} {:>7} {:>10} {:>10} {:>10} {:>10}\n    {}\n    {}\n", each.task.name,
                    prospect.calls, describe_duration(prospect.eager_microseconds),
                    each.best ? describe_duration(each.best->reference_microseconds) : "",
                    each.best ? describe_duration(each.best->microseconds) : "", each.iterations,
                    describe_prospect(prospect), describe_fate(each));
  }
  return text + describe_total_spending(suite_, results_);
}

std::string OptimizationReport::list_refusals() const {
  if (!state_.found) return "";
  std::string text;
  for (const auto& [function, reason] : state_.found->refusals | std::views::take(refusals_shown)) {
    text += fmt::format("{:.80} is not replaced as a whole: {:.160}.\n", function, reason);
  }
  return text;
}

std::string OptimizationReport::text() const {
  std::string text = describe_origin() + '\n' + describe_whole();
  if (state_.profile) {
    text += fmt::format("\nWithout any winner, the program {}.\n{}", state_.profile->ending.text,
                        describe_steady_state(*state_.profile));
  }
  for (const std::string& part : {list_tasks(), list_refusals()}) {
    if (!part.empty()) text += '\n' + part;
  }
  return text;
}

Json OptimizationReport::document() const {
  Json document = suite_document(suite_, results_);
  for (const char* key : {"correct_share", "faster_share", "geometric_mean"}) document.erase(key);
  const EndToEnd checked = state_.end_to_end.value_or(EndToEnd());
  for (std::size_t index = 0; index < results_.size(); ++index) {
    const Prospect& prospect = state_.prospect(results_[index].task.name);
    document["tasks"][index].update(
        {{"kind", prospect.kind},
         {"function", prospect.function},
         {"line", prospect.line},
         {"backward", prospect.is_backward},
         {"operators", prospect.operators},
         {"calls", prospect.calls},
         {"eager_microseconds", prospect.eager_microseconds},
         {"kept", std::ranges::count(checked.kept(), prospect.name) != 0},
         {"standing", describe_fate(results_[index])}});
  }
  const std::optional<tracer::Profile>& profile = state_.profile;
  document.update({{"folder", folder_.string()},
                   {"program", profile ? Json(profile->ending.text) : Json()},
                   {"exit_status", profile ? Json(profile->ending.exit_status) : Json()},
                   {"step_microseconds", profile ? Json(profile->step_microseconds) : Json()},
                   {"idle_share", profile ? Json(profile->idle_share()) : Json()},
                   {"refusal", state_.refusal.empty() ? Json() : Json(state_.refusal)},
                   {"functions_without_graph", state_.found.value_or(Prospects()).refusals},
                   {"end_to_end", end_to_end_document(checked)},
                   {"package", has_package() ? Json((folder_ / checked.package).string()) : Json()},
                   {"line", has_package() ? Json("import " + state_.package_name()) : Json()}});
  return document;
}

Json OptimizationReport::page_document() const {
  Json page{{"title", state_.package_name()},
            {"origin", describe_origin()},
            {"sections", Json::array()},
            {"bars", Json::array()},
            {"parts", Json::array()}};
  if (const auto& checked = state_.end_to_end; checked && has_package()) {
    page["bars"].push_back(bar_pair(checked->is_by_step ? "a whole step" : "a whole run",
                                    median(checked->microseconds_without),
                                    median(checked->microseconds_with)));
  }
  const auto add_section = [&](const char* title, const std::string& text) {
    if (!text.empty()) page["sections"].push_back({{"title", title}, {"text", text}});
  };
  add_section("The whole program", describe_whole());
  if (state_.profile) add_section("Before tuning", describe_steady_state(*state_.profile));
  add_section("Tasks", list_tasks());
  add_section("Other functions", list_refusals());
  for (const TaskResult& each : results_) {
    const Path campaign = campaign_folder(folder_, each.task);
    if (!each.best) continue;
    if (!each.best->unconfirmed) {
      page["bars"].push_back(
          bar_pair(each.task.name, each.best->reference_microseconds, each.best->microseconds));
    }
    page["parts"].push_back(
        {{"summary", fmt::format("{}: {}", each.task.name, describe_fate(each))},
         {"campaign", campaign_report_document(Store::open(campaign).load(), campaign)}});
  }
  return page;
}

}  // namespace tuner::harness
