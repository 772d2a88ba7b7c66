// Each command is a function of its options. main.cpp fills those from the command line.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/console.hpp"
#include "harness/config/agent_file.hpp"

namespace tuner::cli {

struct RunOptions {
  std::string task;
  harness::AgentChoice agent;
  std::string tracer = "splice";
  std::optional<std::string> executor;
  std::optional<int> iterations;
  std::optional<std::string> out;
  std::string command_line;
};
ExitCode run(const RunOptions& options, const Console& console);

struct CheckOptions {
  std::string task;
  bool build = false;
};
ExitCode check(const CheckOptions& options, const Console& console);

struct JudgeOptions {
  std::string task;
  std::string kernel;
  std::vector<std::string> knobs;
  std::string tracer = "splice";
};
ExitCode judge(const JudgeOptions& options, const Console& console);

ExitCode report(const std::string& folder, const Console& console);

struct InspectOptions {
  std::string binary;
  std::string kernel;
};
ExitCode inspect(const InspectOptions& options, const Console& console);

ExitCode doctor(const Console& console);

}  // namespace tuner::cli
