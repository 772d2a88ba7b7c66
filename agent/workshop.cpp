#include "agent/workshop.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <span>
#include <utility>

#include "agent/tool_arguments.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"

namespace tuner::agent {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Candidate, source, knobs)
TUNER_JSON(WorkingCopy, candidate, parent, head, lineage)

namespace {

constexpr std::size_t largest_source_bytes = std::size_t{1} << 20;
constexpr std::size_t longest_answer_bytes = 24'000;
constexpr std::size_t longest_hypothesis_bytes = 4000;
constexpr std::size_t most_sweep_points = 32;
constexpr std::size_t trials_recalled = 30;

/// One call. Each tool throws InputError before it changes anything.
class Workshop {
 public:
  Workshop(ToolArguments arguments, std::string key, WorkingCopy& copy, Bench& bench)
      : given_(std::move(arguments)), key_(std::move(key)), copy_(copy), bench_(bench) {}

  std::string use(const std::string& tool) {
    if (tool == "read_source") return read();
    if (tool == "edit_source") return edit();
    if (tool == "sweep") return sweep();
    if (tool == "submit") return submit();
    if (tool == "revert") return revert();
    return clip(inspect(tool), longest_answer_bytes);
  }

 private:
  std::string inspect(const std::string& tool) {
    if (tool == "build") {
      const Candidate candidate = combinations(1).front();
      const std::string log = bench_.build(candidate);
      copy_.candidate = candidate;
      return log;
    }
    if (tool == "view_sass") {
      return bench_.disassemble(copy_.candidate,
                                {given_.kernel, given_.from_offset.value_or(0), given_.to_offset});
    }
    const int number = trial(given_.iteration.value_or(copy_.parent)).number;
    if (tool == "compare") {
      if (given_.other_iteration) trial(*given_.other_iteration);
      return bench_.compare(number, given_.other_iteration, given_.shape);
    }
    return bench_.query_trace({number, given_.reference, given_.shape, given_.role, given_.phase,
                               given_.block, given_.from_microseconds, given_.to_microseconds});
  }

  const Trial& trial(int number) const {
    const History& history = bench_.history();
    if (number >= std::ssize(history)) {
      throw InputError(fmt::format("the iterations so far are 0 to {}", history.size() - 1));
    }
    return history[static_cast<std::size_t>(number)];
  }

  std::string read() const {
    const std::vector<std::string_view> lines = split(copy_.candidate.source, "\n");
    const auto first = static_cast<std::size_t>(std::max(given_.from_line.value_or(1), 1));
    const std::size_t last = given_.to_line
                                 ? std::min(static_cast<std::size_t>(*given_.to_line), lines.size())
                                 : lines.size();
    if (first > last) throw InputError(fmt::format("its lines are 1 to {}", lines.size()));
    return fmt::format("knobs: {}; lines {} to {} of {}\n\n{}", describe(copy_.candidate.knobs),
                       first, last, lines.size(),
                       fmt::join(std::span(lines).first(last).subspan(first - 1), "\n"));
  }

  std::string edit() {
    std::string& source = copy_.candidate.source;
    const std::string& old_text = given_.old_text;
    if (old_text.empty()) throw InputError("`old` is empty");
    const std::size_t at = source.find(old_text);
    if (at == std::string::npos) throw InputError("`old` does not occur; copy it from read_source");
    if (source.find(old_text, at + 1) != std::string::npos) {
      throw InputError("`old` occurs more than once; include more of the lines around it");
    }
    if (source.size() - old_text.size() + given_.new_text.size() > largest_source_bytes) {
      throw InputError("the source would exceed 1 MiB");
    }
    source.replace(at, old_text.size(), given_.new_text);
    return "edited";
  }

  std::vector<Candidate> combinations(std::size_t most) const {
    std::vector<Candidate> all{copy_.candidate};
    for (const auto& [name, values] : given_.knobs) {
      if (all.size() * values.size() > most) {
        throw InputError(most == 1 ? "give each knob one value"
                                   : fmt::format("that makes more than {} combinations", most));
      }
      for (Candidate& candidate : std::exchange(all, {})) {
        for (const std::int64_t value : values) {
          if (const auto problem = set_knob(candidate, bench_.briefing().knobs, name, value)) {
            throw InputError(*problem);
          }
          all.push_back(candidate);
        }
      }
    }
    return all;
  }

  std::string sweep() {
    std::vector<SweepPoint> points = bench_.sweep(key_, combinations(most_sweep_points));
    std::ranges::stable_sort(points, std::greater(), &SweepPoint::score);
    std::string text;
    for (const SweepPoint& point : points) {
      text += fmt::format("{}: {}\n", describe(point.knobs),
                          point.score ? fmt::format("{:.3f}x", *point.score) : point.complaint);
    }
    if (!points.front().score) return text + "None is correct, so the knobs stay as they were.";
    copy_.candidate.knobs = points.front().knobs;
    return text + "The working copy now has the first of these. Submit it to keep it.";
  }

  std::string submit() {
    const Candidate candidate = combinations(1).front();
    const Trial& result =
        trial(bench_
                  .submit({{key_, candidate, clip(given_.hypothesis, longest_hypothesis_bytes),
                            given_.predicted_gain_percent, copy_.parent, copy_.lineage}})
                  .front());
    copy_.candidate = candidate;
    copy_.lineage = result.lineage;
    if (result.score) copy_.parent = result.number;
    if (result.score > trial(copy_.head).score) copy_.head = result.number;
    std::string text =
        fmt::format("Iteration {}: {}\n", result.number, bench_.report(result.number));
    if (const auto gain = gain_percent(bench_.history(), result)) {
      text += fmt::format("That is {:+.1f}% on iteration {}. ", *gain, result.parent);
    }
    return text + fmt::format("The best so far is iteration {}, at {:.3f}x. Iterations left: {}.",
                              copy_.head, trial(copy_.head).score.value_or(0),
                              bench_.iterations_left());
  }

  std::string revert() {
    const Trial& target = trial(given_.iteration.value_or(copy_.head));
    copy_.candidate = bench_.candidate(target.number);
    copy_.parent = target.score ? target.number : target.parent;
    return fmt::format("back at iteration {}, with {}", target.number, describe(target.knobs));
  }

  ToolArguments given_;
  std::string key_;
  WorkingCopy& copy_;
  Bench& bench_;
};

std::string list_trials(const History& history, std::span<const Trial* const> trials) {
  std::string text;
  for (const Trial* trial : trials.last(std::min(trials.size(), trials_recalled))) {
    text += fmt::format("- {}\n", describe(history, *trial));
  }
  return text.empty() ? "Nothing yet.\n" : text;
}

const char* guide_for(const Briefing& briefing) {
  if (briefing.is_amd) return "amd";
  const std::string_view name = briefing.architecture;
  int sm_version = 0;
  if (name.starts_with("sm_")) std::from_chars(name.begin() + 3, name.end(), sm_version);
  switch (sm_version) {
    case 75:
      return "turing";
    case 80:
    case 86:
    case 87:
    case 88:
    case 89:
      return "ampere";
    case 90:
      return "hopper";
    case 100:
    case 103:
    case 110:
      return "blackwell";
    case 120:
    case 121:
      return "blackwell_rtx";
    default:
      return "nvidia";
  }
}

}  // namespace

WorkingCopy check_out(const Bench& bench, const Lineage& lineage) {
  return {bench.candidate(lineage.head), lineage.head, lineage.head, lineage.id};
}

ToolResult use_tool(const ToolCall& call, const std::string& key, WorkingCopy& copy, Bench& bench) {
  try {
    std::vector<std::string> names;
    for (const ToolDescription& tool : describe_tools(bench.briefing().has_traces)) {
      if (tool.name == call.name) {
        return {Workshop(parse_arguments(tool, call.arguments), key, copy, bench).use(tool.name)};
      }
      names.push_back(tool.name);
    }
    throw InputError(
        fmt::format("there is no tool {}; {}", clip(call.name, 80), suggest(call.name, names)));
  } catch (const InputError& error) {
    return {fmt::format("error: {}", error.what()), true};
  }
}

std::optional<std::string> replace_refuted_head(const Prompts& prompts, const Bench& bench,
                                                WorkingCopy& copy) {
  const History& history = bench.history();
  if (history.at(static_cast<std::size_t>(copy.head)).score) return std::nullopt;
  const int refuted =
      std::exchange(copy.head, copy.lineage ? find_lineage(history, *copy.lineage).head
                                            : best_of(history).number);
  return prompts.render("refuted", {{"number", std::to_string(refuted)},
                                    {"reason", std::string(trim(bench.report(refuted)))},
                                    {"best", std::to_string(copy.head)}});
}

std::string system_prompt(const Prompts& prompts, const Briefing& briefing) {
  const std::string origin = prompts.render(briefing.traces_are_spliced ? "spliced" : "recompiled");
  return prompts.render(
      "system",
      {{"rules", prompts.render(briefing.is_project ? "project" : "kernel")},
       {"reading", briefing.has_traces ? prompts.render("traces", {{"origin", origin}}) : ""},
       {"guide", prompts.render(guide_for(briefing), {{"architecture", briefing.architecture}})}});
}

std::string opening_prompt(const Prompts& prompts, const Bench& bench, const WorkingCopy& copy) {
  const History& history = bench.history();
  const Trial& best = best_of(history);
  std::string knobs;
  for (const auto& [name, value] : copy.candidate.knobs) {
    const auto knob = std::ranges::find(bench.briefing().knobs, name, &Knob::name);
    knobs += fmt::format("- {} is {}", name, value);
    knobs += knob == bench.briefing().knobs.end()
                 ? "\n"
                 : fmt::format("; it can be {}\n", fmt::join(knob->values, ", "));
  }
  const std::string earlier =
      history.size() == 1
          ? ""
          : prompts.render(
                "history",
                {{"best",
                  fmt::format("iteration {}, at {:.3f}x", best.number, best.score.value_or(0))},
                 {"gains", list_trials(history, ancestry(history, best.number))},
                 {"dead_ends", list_trials(history, dead_ends(history, trials_recalled))}});
  return prompts.render("start", {{"task", bench.briefing().task},
                                  {"knobs", knobs},
                                  {"number", std::to_string(copy.parent)},
                                  {"source", copy.candidate.source},
                                  {"report", bench.report(copy.parent)},
                                  {"history", earlier},
                                  {"iterations", std::to_string(bench.iterations_left())}});
}

}  // namespace tuner::agent
