// Each command is a function of its options. The files in cli/ fill those from its flags.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/output/console.hpp"
#include "cli/output/pictures.hpp"
#include "harness/campaign/session.hpp"
#include "tracer/model/splice_options.hpp"
#include "tracer/model/timeline.hpp"
#include "tracer/report/filter.hpp"
#include "tracer/trace/trace_folder.hpp"

namespace tuner::cli {

struct RunOptions {
  harness::CampaignOptions campaign;
  harness::AgentChoice agent;
  std::string tracer = "splice";
  std::optional<std::string> profiler;
  std::optional<std::string> out;
  std::string command_line;
};
ExitCode run(const RunOptions& options, const Console& console);
ExitCode resume(const std::string& folder, const harness::CampaignOptions& campaign,
                const Console& console);
ExitCode status(const std::string& folder, bool brief, const Console& console);
ExitCode hint(const std::string& folder, const std::string& text, const Console& console);

ExitCode run_suite(const RunOptions& options, const Console& console);
ExitCode resume_suite(const std::string& folder, const harness::CampaignOptions& campaign,
                      const Console& console);

struct OptimizeOptions {
  std::vector<std::string> program;
  std::string out;
  std::size_t tasks = 6;
};
ExitCode optimize(const OptimizeOptions& options, const RunOptions& run, const Console& console);
ExitCode resume_optimization(const std::string& folder, const harness::CampaignOptions& campaign,
                             const Console& console);

struct ProfileOptions {
  std::vector<std::string> program;
  std::string out;
  std::string command_line;
  bool no_traces = false;
};
ExitCode profile(const ProfileOptions& options, const Console& console);

struct McpOptions {
  std::optional<std::size_t> gpu;
  double wait_seconds = 45;  ///< Most clients give up on a call after 60 seconds.
};
ExitCode mcp(const RunOptions& options, const McpOptions& server, const std::string& version);

struct CompareOptions {
  std::string study;
  harness::CampaignOptions campaign;
  harness::AgentChoice agent;
  bool is_pilot = false;
  double effect = 2;
  std::optional<std::string> out;
  std::string command_line;
};
ExitCode compare(const CompareOptions& options, const Console& console);
ExitCode resume_study(const std::string& folder, const harness::CampaignOptions& campaign,
                      const Console& console);

struct WorkerOptions {
  std::string folder;
  std::string executor = "local";
  std::optional<int> gpu;
  std::optional<std::string> out;
};
ExitCode worker(const WorkerOptions& options, const Console& console);

struct ExportOptions {
  std::string folder;
  std::optional<std::string> out;
  std::optional<std::string> task;
  bool unconfirmed = false;
};
ExitCode export_winner(const ExportOptions& options, const Console& console);

struct InitOptions {
  std::string file;
  std::optional<std::string> kernel;
  std::string reference = "original";
  std::optional<std::string> source;
  std::optional<std::string> workloads;
  std::optional<std::string> out;
};
ExitCode init(const InitOptions& options, const Console& console);

struct CheckOptions {
  std::string task;
  bool build = false;
};
ExitCode check(const CheckOptions& options, const Console& console);

struct JudgeOptions {
  std::string task;
  std::string kernel;
  std::vector<std::string> knobs;
  std::optional<std::string> against;
  std::optional<std::uint64_t> input_seed;
  bool sanitize = false;
  std::string executor = "local";
  std::string tracer = "splice";
  std::optional<std::string> profiler;
  std::optional<std::string> out;
  std::string command_line;
};
ExitCode judge(const JudgeOptions& options, const Console& console);

struct ReportOptions {
  std::string folder;
  std::string kernel;
  tracer::Filter filter;
  PictureOptions pictures;
};
ExitCode report(const ReportOptions& options, const Console& console);

struct DiffOptions {
  std::string first;
  std::string second;
  std::string kernel;
  std::optional<std::string> second_kernel;
  PictureOptions pictures;
};
ExitCode diff(const DiffOptions& options, const Console& console);

struct ProbeOptions {
  std::string kernel;
  std::string kind = "pipeline";
  std::vector<std::string> sites;
  std::vector<std::string> values;
  bool full = false;
};
tracer::SpliceOptions splice_options(const ProbeOptions& options);

struct BinaryOptions {
  std::string binary;
  std::optional<std::uint32_t> sm_version;
  std::optional<std::string> target;
  ProbeOptions probes;
};
ExitCode inspect(const BinaryOptions& options, const Console& console);
ExitCode splice(const BinaryOptions& options, const std::string& out, const Console& console);

/// `profile` traces these, and logs each launch.
struct ChosenKernels {
  std::vector<tracer::SizedKernel> kernels;
  std::map<std::string, std::string> environment;
};

struct TraceOptions {
  std::vector<std::string> program;
  std::string capture;  ///< A capture's folder, to trace instead of `program`.
  std::optional<std::string> vendor;
  std::string out;
  ProbeOptions probes;
  std::optional<std::uint64_t> skip;
  std::optional<std::uint64_t> count;
  std::uint32_t repeats = 32;
  std::optional<std::uint64_t> buffer_mib;
  std::uint64_t keep_blocks = 0;
  std::optional<std::uint32_t> keep_sms;
  bool keep_all = false;
  bool no_listing = false;
  bool no_sampling = false;
  bool no_copy = false;
  double experiment_seconds = 3;
  std::optional<std::size_t> experiment_kernels;
  std::optional<double> timeout_seconds;
  std::string command_line;
  std::optional<ChosenKernels> chosen;
};
ExitCode trace(const TraceOptions& options, const Console& console);

struct RecordedTraces {
  tracer::TracedProgram program;
  bool succeeded = false;
  tracer::LaunchLog log;
};
/// Records the traces for `trace`, `diff` and `profile`.
RecordedTraces record_traces(const TraceOptions& options, const Console& console);

struct CaptureOptions {
  std::vector<std::string> program;
  std::string out;
  std::string kernel;
  std::optional<std::string> range;
  std::optional<std::string> pytorch_operator;
  std::uint64_t skip = 0;
  std::string command_line;
};
ExitCode capture(const CaptureOptions& options, const Console& console);

struct RelaunchOptions {
  std::string folder;
  int runs = 5;
  double timeout_seconds = 600;
};
ExitCode relaunch(const RelaunchOptions& options, const Console& console);

ExitCode topology(const Console& console);

ExitCode doctor(const Console& console);

}  // namespace tuner::cli
