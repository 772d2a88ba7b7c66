#include <fmt/core.h>

#include <cstdlib>
#include <iostream>

#include "agent/mcp_server.hpp"
#include "agent/workshop.hpp"
#include "cli/commands.hpp"
#include "cli/onlooker.hpp"
#include "harness/campaign/summary.hpp"
#include "harness/study/charter.hpp"
#include "platform/json.hpp"
#include "platform/process.hpp"
#include "platform/text.hpp"

namespace tuner::cli {
namespace {

using namespace harness;

constexpr const char* usual_task = "flash_attention";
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
      const CampaignRecord record = sitting_->store().load();
      std::string text = closing_table(record);
      if (find_outcome(record))
        text += fmt::format("Winner: {}\n", sitting_->winner_file().string());
      return {text + fmt::format("All is in {}\n", sitting_->folder().string()),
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
    if (!start.terms.task) start.terms.task = usual_task;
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

/// Clients start a server with few of their variables, so the choice cannot come from there.
void show_only_gpu(std::size_t number, Vendor vendor, const ExecutorSettings& executor) {
  if (executor.kind != ExecutorSettings::Kind::automatic &&
      executor.kind != ExecutorSettings::Kind::local) {
    throw InputError("--gpu chooses among this machine's GPUs, so it needs the executor local");
  }
  const char* variable = vendor == Vendor::amd ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES";
  const std::string list = environment_variable(variable);
  const std::vector<std::string_view> visible = split(list, ",");
  if (!list.empty() && number >= visible.size()) {
    throw InputError(
        fmt::format("there is no GPU {}; {} shows {}", number, variable, visible.size()));
  }
  const std::string chosen =
      list.empty() ? std::to_string(number) : std::string(trim(visible[number]));
  setenv(variable, chosen.c_str(), 1);
}

}  // namespace

ExitCode mcp(const RunOptions& options, const McpOptions& server, const std::string& version) {
  // Bad input should end the process now, and not fail every call later.
  const TaskFile task = load_task(options.terms.task.value_or(usual_task));
  ExecutorSettings executor;
  if (options.out && holds_study(*options.out)) throw InputError(*options.out + " holds a study");
  TracerChoice tracer = choose_tracer(options.tracer, options.profiler);
  if (options.out && Store::is_in(*options.out)) {
    const Setup stored = Store::open(*options.out).find_setup().value_or(Setup());
    tracer = stored.tracer;
    executor = stored.executor;
  } else if (options.out) {
    Sitting::require_room(*options.out, task);
  }
  if (options.terms.executor) executor = choose_executor(*options.terms.executor);
  if (server.gpu) show_only_gpu(*server.gpu, task.vendor(), executor);
  Visit visit(options);
  agent::McpOffer offer{
      version,
      "Tunes one GPU kernel against a reference library. Call `briefing` first, and `finish` last.",
      agent::describe_tools(tracer.makes_traces()), std::bind_front(&Visit::use, &visit),
      std::chrono::duration<double>(server.wait_seconds)};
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
