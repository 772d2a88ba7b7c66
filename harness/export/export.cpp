#include "harness/export/export.hpp"

#include <fmt/format.h>

#include <set>

#include "harness/build/candidate.hpp"
#include "harness/executors/executor.hpp"
#include "harness/export/tested_shapes.hpp"
#include "harness/report/documents.hpp"
#include "harness/report/feedback.hpp"
#include "harness/report/outcome.hpp"
#include "harness/report/summary.hpp"
#include "harness/task/kernel_file.hpp"
#include "platform/installation.hpp"
#include "platform/json.hpp"
#include "platform/storage/outputs.hpp"
#include "platform/text.hpp"
#include "tracer/nvidia/binary/cubin.hpp"

namespace tuner::harness {
namespace {

std::string initialiser(const agent::KnobValues& values) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : values) {
    pairs.push_back(fmt::format(R"({{"{}", {}}})", name, value));
  }
  return fmt::format("{{{{{}}}}}", fmt::join(pairs, ", "));
}

std::string describe_figures(const CampaignRecord& record, const Outcome& outcome) {
  const Header& header = record.header;
  std::string text = fmt::format(
      "Recorded on {}, with nvcc {}, in a campaign begun {}. Times are medians, in "
      "microseconds.\n\n"
      "| shape | seed | this kernel | {} | speed-up |\n|---|---|---|---|---|\n",
      describe(header.gpu), header.toolkit, header.started, record.seed.answer.reference);
  for (const ShapeOutcome& row : outcome.shapes) {
    text += fmt::format("| {} | {:.1f} | {:.1f} | {:.1f} | {:.3f}x |\n", row.shape,
                        row.seed_microseconds, row.best_microseconds, row.reference_microseconds,
                        row.speedup_vs_reference);
  }
  text += fmt::format("| geometric mean | | | | {:.3f}x |\n\n", outcome.speedup_vs_reference);
  return text + recording_notice(header) + describe_result(record, outcome);
}

std::string list_shapes(const TaskFile& task) {
  std::string text;
  for (const Case& each : task.cases) {
    text += fmt::format("- `{}`: {}\n", agent::describe(each.shape.by_name),
                        each.scored ? "checked and timed" : "checked");
  }
  for (const HiddenShape& ranges : task.hidden_shapes) {
    text += fmt::format(
        "\nOf `{}`, only a few random shapes were checked, so the others count as untested.\n",
        describe(ranges));
  }
  return text;
}

/// Skips kernels with mangled names unless a plan launches them, since they may not be linkable.
std::set<std::string> kernels_of(const Toolchain& toolchain, const TaskFile& task,
                                 const CampaignRecord& record, const agent::Candidate& winner) {
  const Built built = build_candidate(toolchain, winner, task.cases, record.header.gpu.device);
  if (const auto* failed = std::get_if<Answer>(&built)) {
    throw Unavailable("the winner does not build here: " + failed->reason);
  }
  const auto& candidate = std::get<BuiltCandidate>(built);
  std::set<std::string> names;
  const tracer::nvidia::Cubin cubin(candidate.cubin);
  for (const tracer::nvidia::Kernel& kernel : cubin.kernels()) {
    if (!kernel.name.starts_with("_Z")) names.insert(kernel.name);
  }
  for (const Plan& plan : candidate.plans) {
    for (const Launch& launch : plan.launches) names.insert(launch.kernel);
  }
  return names;
}

void describe_test(const TaskFile& task, Fields& fields) {
  for (const Case& each : task.cases) {
    fields["shape_list"] += fmt::format("    {},\n", initialiser(each.shape.by_name));
  }
  const Distribution& timed = task.method.timed();
  const auto entry = [](const std::string& tensor, const Spread& spread) {
    std::string name = tensor;
    std::erase_if(name,
                  [](char letter) { return letter < ' ' || letter == '"' || letter == '\\'; });
    const Rise rise = spread.rise.value_or(Rise());
    std::string along;
    for (const std::string& size : rise.along) along += fmt::format(R"("{}", )", size);
    return fmt::format("    {{\"{}\", {{{}, {}, {}, {}, {{{}}}}}}},\n", name, spread.uniform,
                       spread.offset, spread.scale, rise.by, along);
  };
  fields["spreads"] = entry("", timed.usual);
  for (const auto& [tensor, spread] : timed.by_tensor) fields["spreads"] += entry(tensor, spread);
  fields.insert({{"distribution", timed.name},
                 {"dtype", task.dtype == DataType::boolean ? "boolean" : name_of(task.dtype)},
                 {"tolerance", fmt::format("{}", task.tolerance)}});
}

void add_oracle(const TaskFile& task, FileSet& files, Fields& fields) {
  fields["oracle_sources"] = "";
  for (const SourceFile& source : oracle_sources(task)) {
    files["oracle/" + source.name] = source.text;
    if (is_compiled(source)) fields["oracle_sources"] += " oracle/" + source.name;
  }
}

FileSet export_kernel(const TaskFile& task, const CampaignRecord& record,
                      const agent::Candidate& winner, Fields fields) {
  const std::string architecture = target_architecture(task.portable(), record.header.gpu);
  const Toolchain toolchain(architecture);
  const Gpu& gpu = record.header.gpu;
  fields.insert({{"sm_version", std::to_string(gpu.sm_version)},
                 {"sm_count", std::to_string(gpu.device.sm_count)},
                 {"first_shape", initialiser(task.cases.front().shape.by_name)},
                 {"tested", list_tested_shapes(toolchain, task, gpu.device)},
                 {"architecture", architecture.substr(3)},
                 {"source", winner.source},
                 {"knobs", initialiser(winner.knobs)},
                 {"knob_macros", ""}});
  for (const auto& [name, value] : winner.knobs) {
    fields["knob_macros"] += fmt::format("#define {} {}\n", name, value);
  }
  for (const std::string& name : kernels_of(toolchain, task, record, winner)) {
    fields["kernel_declarations"] += fmt::format("extern \"C\" void {}();\n", name);
    fields["kernel_table"] += fmt::format("    {{\"{0}\", &::{0}}},\n", name);
  }
  describe_test(task, fields);
  FileSet files;
  add_oracle(task, files, fields);
  fields["build_command"] = std::string(trim(fill_template("export/command.in", fields)));
  for (const std::string name : {"README.md", "Makefile", "kernel.cu", "launcher.hpp",
                                 "launcher.cu", "tested.inc", "test.cu"}) {
    files[name] = fill_template("export/" + name + ".in", fields);
  }
  files["requirements.hpp"] = read_file(installation::shared("templates/export/requirements.hpp"));
  for (const Path& header :
       std::filesystem::directory_iterator(installation::shared("sdk/tuner/v1"))) {
    if (header.filename() != "planner.hpp" && header.filename() != "hip.hpp") {
      files["tuner/v1" / header.filename()] = read_file(header);
    }
  }
  return files;
}

}  // namespace

FileSet export_files(const TaskFile& task, const CampaignRecord& record) {
  if (task.vendor() == Vendor::amd) {
    throw InputError("export writes CUDA only; the winner of a HIP task is the campaign's best.cu");
  }
  const Outcome outcome = find_outcome(record).value_or(Outcome());
  const agent::Candidate& winner = outcome.best->candidate;
  Fields fields{{"name", task.name},
                {"description", task.description},
                {"shapes", list_shapes(task)},
                {"figures", describe_figures(record, outcome)}};
  FileSet files;
  if (task.project) {
    fields["knob_variables"] = "";
    for (const auto& [name, value] : winner.knobs) {
      fields["knob_variables"] += fmt::format("export KNOB_{}={}\n", name, value);
    }
    files = {{"README.md", fill_template("export/patch.md.in", fields)},
             {winner_file_name(task), winner_file_text(task, winner)}};
  } else {
    files = export_kernel(task, record, winner, fields);
  }
  Json figures = campaign_document(record);
  for (const char* bulk : {"seed", "under_way", "hints", "command", "running"}) figures.erase(bulk);
  files["figures.json"] = dump(figures, 2) + '\n';
  return files;
}

}  // namespace tuner::harness
