#include "cli/commands/commands.hpp"
#include "cli/flags.hpp"
#include "cli/output/judge_output.hpp"
#include "harness/config/prices.hpp"
#include "harness/machine/confinement.hpp"
#include "harness/task/task_file.hpp"
#include "platform/errors.hpp"
#include "platform/process/process.hpp"

namespace tuner::cli {
namespace {

constexpr const char* task_help = "A task file, or the name of a shipped one";
constexpr const char* agent_help =
    "An agent file, or the name of a shipped one; the default searches the knobs";

void add_unconfined(CLI::App* command) {
  command->add_flag_callback("--unconfined", harness::give_up_confinement,
                             "Let candidates run with all your rights");
}

void add_tracer(CLI::App* command, auto& options) {
  const auto kinds = names(harness::TracerChoice::Kind{});
  command
      ->add_option("--tracer", options.tracer,
                   "What explains a kernel's time; the default is splice")
      ->check(CLI::IsMember(std::vector<std::string>(kinds.begin(), kinds.end())));
  command->add_option("--profiler", options.profiler,
                      R"(For --tracer command: its words, such as "ncu --set full")");
}

void add_model_flags(CLI::App* command, auto& choice, const char* endpoint_help) {
  const auto endpoint = [&]() -> agent::Endpoint& {
    return choice.endpoint ? *choice.endpoint : choice.endpoint.emplace();
  };
  command->add_option_function<std::string>(
      "--endpoint",
      [=](const std::string& url) {
        // An empty URL probably comes from an unset variable, so it must not select the default.
        if (url.empty()) throw InputError("--endpoint is empty");
        endpoint().url = url;
      },
      endpoint_help);
  command->add_option_function<std::string>(
      "--api-key-env",
      [=](const std::string& name) {
        // The message leaves the name out, since it may be the key itself.
        if (environment_variable(name).empty()) {
          throw InputError(
              "--api-key-env takes the name of a variable that is set, and never the key");
        }
        endpoint().api_key_env = name;
      },
      "The variable that holds the key for that address");
  command->add_option_function<std::string>(
      "--prices", [&](const std::string& text) { choice.prices = harness::parse_prices(text); },
      "Dollars for a million tokens: input=3,output=15[,cache_read=0.3,cache_write=3.75]");
}

void add_agent(CLI::App* command, harness::AgentChoice& agent, const char* file_help) {
  command->add_option("--agent", agent.file, file_help);
  command->add_option("--model", agent.model, "A language model's name, to use it as the agent");
  add_model_flags(command, agent, "Its address, up to /v1");
}

void add_answers(CLI::App* command, harness::CampaignOptions& campaign) {
  command->add_option("--answers", campaign.archive,
                      "The archive from `tuner worker`, if it is not in the folder's spool/");
}

void add_executor(CLI::App* command, auto& executor) {
  command->add_option("--executor", executor,
                      "local, replay, spool, slurm, ssh:HOST,HOST, or an executor file");
}

void add_executor_and_budgets(CLI::App* command, harness::CampaignOptions& campaign) {
  add_executor(command, campaign.executor);
  harness::Budget& budget = campaign.budget;
  const auto limit = [&](const char* flag, auto& value, const char* help) {
    return command->add_option(flag, value, help)->group("Budgets, for the whole campaign");
  };
  limit("--iterations", budget.iterations, "Candidates to judge; the task has a default")
      ->check(CLI::Range(0, harness::most_iterations));
  limit("--sweep-points", budget.sweep_points, "The default is 8 for each iteration")
      ->check(CLI::Range(0, 10'000'000));
  limit("--hours", budget.hours, "Running time")->check(amount());
  limit("--gpu-minutes", budget.gpu_minutes, "The workers' time")->check(amount());
  limit("--tokens", budget.tokens, "In, out and cached")->check(amount());
  limit("--dollars", budget.dollars, "At --prices, or those in the agent file")->check(amount());
  limit("--target", budget.target, "Stop at this speed-up over the reference")->check(amount());
  limit("--plateau", budget.plateau, "Stop after so many iterations without a gain")
      ->check(CLI::Range(1, harness::most_iterations));
}

void add_profile(CommandLine& line) {
  auto& options = line.new_options<ProfileOptions>();
  options.command_line = line.text();
  options.program = line.program();
  CLI::App* command =
      line.add_on_program("profile", "Rank a program's kernels by the time that could be saved",
                          [&] { return profile(options, line.console()); });
  command->add_option("-o,--out", options.out, "A new folder for the profile")->required();
  command->add_flag("--no-traces", options.no_traces,
                    "Run the program only once, and rank its kernels by their time");
}

void add_optimize(CommandLine& line) {
  auto& options = line.new_options<OptimizeOptions>();
  options.program = line.program();
  auto& tuning = line.new_options<RunOptions>();
  tuning.command_line = line.text();
  CLI::App* command = line.add_on_program(
      "optimize", "Tune a PyTorch program's best prospects, and check the whole",
      [&] { return optimize(options, tuning, line.console()); });
  command->add_option("-o,--out", options.out, "A new folder for the results")->required();
  command->add_option("--tasks", options.tasks, "Prospects to tune; the default is 6")
      ->check(CLI::Range(1, 64));
  add_agent(command, tuning.agent, agent_help);
  add_tracer(command, tuning);
  add_executor_and_budgets(command, tuning.campaign);
  add_unconfined(command);
}

void add_run(CommandLine& line) {
  auto& options = line.new_options<RunOptions>();
  options.command_line = line.text();
  CLI::App* command =
      line.add("run", "Tune a task's kernel", [&] { return run(options, line.console()); });
  command
      ->add_option("TASK", options.campaign.task,
                   "A task file, the name of a shipped one, or a folder of tasks")
      ->required();
  add_agent(command, options.agent, agent_help);
  add_tracer(command, options);
  command->add_option("-o,--out", options.out,
                      "The campaign's folder; the default is a new one in runs/");
  add_executor_and_budgets(command, options.campaign);
  add_unconfined(command);
}

void add_compare(CommandLine& line) {
  auto& options = line.new_options<CompareOptions>();
  options.command_line = line.text();
  CLI::App* command = line.add("compare", "Count the iterations that each tracer needs",
                               [&] { return compare(options, line.console()); });
  command->add_option("STUDY", options.study, "A study file, or the name of a shipped one")
      ->required();
  add_agent(command, options.agent, "An agent file, in place of the study's");
  add_executor(command, options.campaign.executor);
  add_answers(command, options.campaign);
  CLI::Option* pilot = command->add_flag("--pilot", options.is_pilot,
                                         "Run three repeats, to choose tasks, targets and repeats");
  command
      ->add_option("--effect", options.effect,
                   "The ratio of iterations to plan for; the default is 2")
      ->check(amount())
      ->check(CLI::Range(1.01, 100.0))
      ->needs(pilot);
  command->add_option(
      "-o,--out", options.out,
      "The study's folder; the default is runs/NAME. If it holds one, that goes on");
  add_unconfined(command);
}

struct CampaignFlags {
  std::string folder;
  harness::CampaignOptions campaign;
  bool brief = false;
  std::string hint;
};

void add_campaign_commands(CommandLine& line) {
  auto& options = line.new_options<CampaignFlags>();
  const auto add = [&](const char* name, const char* purpose, CommandLine::Action action) {
    CLI::App* command = line.add(name, purpose, std::move(action));
    command->add_option("DIR", options.folder, "Its folder")->required();
    return command;
  };
  CLI::App* command = add("resume", "Go on with a campaign or a study",
                          [&] { return resume(options.folder, options.campaign, line.console()); });
  add_answers(command, options.campaign);
  command->add_option("--task", options.campaign.task, "The task's file, if it has moved");
  add_model_flags(command, options.campaign, "The model's address, if it has moved");
  add_executor_and_budgets(command, options.campaign);
  add_unconfined(command);
  add("status", "Show how a campaign or a study stands", [&] {
    return status(options.folder, options.brief, line.console());
  })->add_flag("--brief", options.brief, "With --json: only the last iterations, and no traces");
  add("hint", "Say something to a campaign's model",
      [&] { return hint(options.folder, options.hint, line.console()); })
      ->add_option("TEXT", options.hint, "It reaches the model's next turn")
      ->required();
}

void add_worker(CommandLine& line) {
  auto& options = line.new_options<WorkerOptions>();
  CLI::App* command = line.add("worker", "Answer waiting jobs on this machine's GPUs",
                               [&] { return worker(options, line.console()); });
  command
      ->add_option("DIR", options.folder,
                   "A folder with jobs in or under it, or - for one on stdin")
      ->required();
  command->add_option("-o,--out", options.out,
                      "The archive of answers; the default is answers.zst beside the jobs");
  command->add_option("--gpu", options.gpu, "Only this one of the visible GPUs, from 0")
      ->check(CLI::Range(0, 255));
  add_executor(command, options.executor);
  add_unconfined(command);
}

void add_mcp(CommandLine& line) {
  auto& options = line.new_options<McpOptions>();
  auto& tuning = line.new_options<RunOptions>();
  tuning.command_line = line.text();
  CLI::App* command =
      line.add("mcp", "Offer the agent's tools to an outside coding agent, over stdio",
               [&] { return mcp(tuning, options, TUNER_VERSION); });
  command->add_option("TASK", tuning.campaign.task,
                      "A task file, or the name of a shipped one; the default is flash_attention");
  add_tracer(command, tuning);
  command->add_option("-o,--out", tuning.out,
                      "The campaign's folder. If it holds one, that goes on");
  command->add_option("--gpu", options.gpu, "Only this one of the visible GPUs, from 0")
      ->check(CLI::Range(0, 255));
  command
      ->add_option("--wait-seconds", options.wait_seconds,
                   "After so long, a call returns and `wait` fetches its result; the default is 45")
      ->check(CLI::Range(0.001, 1e6));
  add_executor_and_budgets(command, tuning.campaign);
  add_unconfined(command);
}

void add_export(CommandLine& line) {
  auto& options = line.new_options<ExportOptions>();
  CLI::App* command = line.add("export", "Write a campaign's winner as a folder that stands alone",
                               [&] { return export_winner(options, line.console()); });
  command->add_option("DIR", options.folder, "The campaign's folder")->required();
  command->add_option("-o,--out", options.out, "The folder to write; the default is DIR/export");
  command->add_option("--task", options.task, "The task's file, if it has moved");
  command->add_flag("--unconfirmed", options.unconfirmed,
                    "Export the best kernel even if it has not passed every check");
  add_unconfined(command);
}

void add_init(CommandLine& line) {
  auto& options = line.new_options<InitOptions>();
  CLI::App* command = line.add("init", "Turn a kernel of your own into a task",
                               [&] { return init(options, line.console()); });
  command
      ->add_option("FILE", options.file,
                   "A .py or .cu file, a suite's .json definition, or a capture")
      ->required();
  command->add_option("--kernel", options.kernel, "Its name, if the file has several");
  command
      ->add_option("--reference", options.reference,
                   "What to beat: the original (the default), or for a GEMM, cublas")
      ->check(CLI::IsMember({"original", "cublas"}));
  command->add_option("--source", options.source,
                      "For a capture: the kernel's .cu file, as the seed");
  command->add_option("--workloads", options.workloads,
                      "For a definition: its .jsonl file, if it is not in the usual place");
  command->add_option("-o,--out", options.out, "The folder to write; the default is KERNEL_task");
}

void add_check(CommandLine& line) {
  auto& options = line.new_options<CheckOptions>();
  CLI::App* command = line.add("check", "Validate a task and print it as understood",
                               [&] { return check(options, line.console()); });
  command->add_option("TASK", options.task, task_help)->required();
  command->add_flag("--build", options.build, "Also compile its plug-in and seed; needs no GPU");
  add_unconfined(command);
}

void add_judge(CommandLine& line) {
  auto& options = line.new_options<JudgeOptions>();
  options.command_line = line.text();
  CLI::App* command = line.add("judge", "Check, time and trace one kernel", [&] {
    if (options.out) check_judge_output(*options.out);
    return judge(options, line.console());
  });
  command->add_option("TASK", options.task, task_help)->required();
  command->add_option("KERNEL", options.kernel, "The candidate's .cu, .py or .hip file, or a patch")
      ->required();
  command->add_option("--knob", options.knobs, "NAME=VALUE; may be repeated")
      ->allow_extra_args(false);
  add_tracer(command, options);
  add_executor(command, options.executor);
  command->add_option("--against", options.against,
                      "Another kernel's file, or `seed`, to time beside it");
  command->add_flag("--sanitize", options.sanitize, "Run it under compute-sanitizer too");
  command->add_option("--input-seed", options.input_seed,
                      "Repeat the inputs and hidden shapes of an earlier job");
  command->add_option("-o,--out", options.out, "A new folder for its traces, and the reference's");
  add_unconfined(command);
}

}  // namespace

void add_tuning_commands(CommandLine& line) {
  add_profile(line);
  add_optimize(line);
  add_run(line);
  add_compare(line);
  add_campaign_commands(line);
  add_worker(line);
  add_mcp(line);
  add_export(line);
  add_init(line);
  add_check(line);
  add_judge(line);
}

}  // namespace tuner::cli
