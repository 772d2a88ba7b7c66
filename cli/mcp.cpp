#include <fmt/core.h>

#include <iostream>

#include "agent/mcp_server.hpp"
#include "agent/workshop.hpp"
#include "cli/commands.hpp"
#include "cli/onlooker.hpp"
#include "harness/campaign/summary.hpp"
#include "harness/study/charter.hpp"
#include "platform/json.hpp"

namespace tuner::cli {
namespace {

using namespace harness;

constexpr const char* no_parameters = R"({"type": "object", "properties": {}})";

struct Desk {
  agent::WorkingCopy copy;
  int calls = 0;
  std::size_t hints_heard = 0;
};

TUNER_VERSIONED_JSON(Desk, "campaign", 1, copy, calls, hints_heard)

/// The campaign is opened at the first call, since a client gives a server little time to start.
class Visit {
 public:
  explicit Visit(RunOptions options) : options_(std::move(options)) {}

  agent::ToolResult use(const agent::ToolCall& call) {
    if (!sitting_) open();
    if (call.name == "finish") {
      const Ending ending = sitting_->run();
      return {closing_table(sitting_->store().load()) +
                  fmt::format("All is in {}\n", sitting_->folder().string()),
              !ending.is_final()};
    }
    agent::ToolResult result;
    const auto obstacle = sitting_->campaign().step(
        [&](agent::Bench& bench, agent::Journal& journal) { result = work(call, bench, journal); });
    if (!obstacle) return result;
    // Opening it again takes in a spool's answers, and looks for lost workers anew.
    if (!obstacle->is_final()) sitting_.reset();
    return {"error: " + obstacle->reason, true};
  }

 private:
  void open() {
    const Onlooker onlooker = onlooker_for({.json = true});
    if (options_.out && Store::is_in(*options_.out)) {
      if (Store::open(*options_.out).find_setup().value_or(Setup()).agent.kind !=
          AgentSettings::Kind::outside) {
        throw InputError(fmt::format("{} holds another agent's campaign", *options_.out));
      }
      sitting_ = std::make_unique<Sitting>(*options_.out, options_.terms, onlooker);
      return;
    }
    Sitting::Start start{options_.terms,
                         {.kind = AgentSettings::Kind::outside},
                         choose_tracer(options_.tracer, options_.profiler),
                         options_.out,
                         options_.command_line};
    if (!start.terms.task) start.terms.task = "flash_attention";
    sitting_ = std::make_unique<Sitting>(start, onlooker);
    options_.out = sitting_->folder();
  }

  agent::ToolResult work(const agent::ToolCall& call, agent::Bench& bench,
                         agent::Journal& journal) const {
    const auto stored = journal.state(0);
    Desk desk = stored ? Json::parse(*stored).get<Desk>() : Desk{agent::check_out(bench, {})};
    const agent::Prompts prompts = load_prompts(sitting_->setup().agent);
    const auto news = replace_refuted_head(prompts, bench, desk.copy);
    agent::ToolResult result =
        call.name == "briefing"
            ? agent::ToolResult{recording_notice(sitting_->header()) +
                                system_prompt(prompts, bench.briefing()) + '\n' +
                                opening_prompt(prompts, bench, desk.copy)}
            : use_tool(call, fmt::format("mcp-{}", desk.calls++), desk.copy, bench);
    if (news) result.text += "\n\n" + *news;
    for (const std::vector<std::string> hints = journal.hints(); desk.hints_heard < hints.size();
         ++desk.hints_heard) {
      result.text += "\n\n" + prompts.render("hint", {{"hint", hints[desk.hints_heard]}});
    }
    journal.add({0, dump(desk)});
    return result;
  }

  RunOptions options_;
  std::unique_ptr<Sitting> sitting_;
};

}  // namespace

ExitCode mcp(const RunOptions& options, const std::string& version) {
  // Bad input should end the process now, and not fail every call later.
  if (options.terms.task) load_task(*options.terms.task);
  if (options.terms.executor) choose_executor(*options.terms.executor);
  if (options.out && holds_study(*options.out)) throw InputError(*options.out + " holds a study");
  TracerChoice tracer = choose_tracer(options.tracer, options.profiler);
  if (options.out && Store::is_in(*options.out)) {
    tracer = Store::open(*options.out).find_setup().value_or(Setup()).tracer;
  }
  Visit visit(options);
  agent::McpOffer offer{
      version,
      "Tunes one GPU kernel against a reference library. Call `briefing` first, and `finish` last.",
      agent::describe_tools(tracer.makes_traces()), std::bind_front(&Visit::use, &visit)};
  offer.tools.insert(
      offer.tools.begin(),
      {"briefing", "The task, the kernel, its report, and what has been tried.", no_parameters});
  offer.tools.push_back({"finish",
                         "Measure the best against the seed once more, and write it and the report "
                         "to the campaign's folder.",
                         no_parameters});
  serve_mcp(offer, std::cin, std::cout);
  return ExitCode::done;
}

}  // namespace tuner::cli
