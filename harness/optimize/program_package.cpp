#include "harness/optimize/program_package.hpp"

#include <fmt/format.h>

#include "harness/export/export.hpp"
#include "harness/report/outcome.hpp"
#include "harness/store/store.hpp"
#include "harness/store/stored_task.hpp"
#include "platform/installation.hpp"

namespace tuner::harness {
namespace {

std::optional<Winner> find_winner(const Path& folder, const SuiteTask& entry,
                                  const Prospect& prospect) {
  const Path campaign = campaign_folder(folder, entry);
  if (!Store::is_in(campaign)) return std::nullopt;
  CampaignRecord record = Store::open(campaign).load();
  const auto outcome = find_outcome(record);
  if (!outcome) return std::nullopt;
  if (!outcome->confirmed) {
    // A seed is torch.compile's code, or else stands for the reference and has no launches.
    if (prospect.is_compiled || record.seed.answer.launches.empty()) return std::nullopt;
    record.leader = record.seed;
    record.confirmation.reset();
  }
  Winner winner{record.leader.number, {}};
  const std::string package = fmt::format("tuned_{}/", entry.name);
  for (auto& [name, contents] :
       export_files(load_stored_task(folder / entry.file, record.header), record)) {
    if (name.starts_with(package)) {
      winner.files[name] = std::move(contents);
    } else if (name.starts_with("kernel.")) {
      winner.files[fmt::format("{}source/{}", package, name)] = std::move(contents);
    }
  }
  return winner;
}

}  // namespace

Winners collect_winners(const Path& folder, const Optimization& optimization,
                        const SuiteFile& suite) {
  Winners winners;
  for (const SuiteTask& task : suite.tasks) {
    if (auto winner = find_winner(folder, task, optimization.prospect(task.name))) {
      winners[task.name] = *std::move(winner);
    }
  }
  return winners;
}

FileSet program_package_files(const Path& folder, const Optimization& optimization,
                              const Winners& winners, const std::vector<std::string>& tasks) {
  const Path package = optimization.package_name();
  Fields fields{{"package", package}, {"imports", ""}, {"kernels", ""}, {"tasks", ""}};
  FileSet files;
  for (const std::string& task : tasks) {
    for (const auto& [name, contents] : winners.at(task).files) files[package / name] = contents;
    fields["imports"] += fmt::format("from . import tuned_{}\n", task);
    fields["kernels"] += fmt::format("        \"{0}\": tuned_{0}.operator,\n", task);
    fields["tasks"] += fmt::format("- `{0}`, whose source is in `{1}/tuned_{0}/source/`\n", task,
                                   package.string());
  }
  for (const char* name : {"imports.py", "patching.py"}) {
    files[package / name] = read_file(installation::shared("python/hooks/tuner_hooks") / name);
  }
  files[package / generated_sites_file] = read_file(folder / generated_sites_file);
  files[package / "__init__.py"] = fill_template("optimize/__init__.py.in", fields);
  files["README.md"] = fill_template("optimize/README.md.in", fields);
  files["pyproject.toml"] = fill_template("optimize/pyproject.toml.in", fields);
  return files;
}

}  // namespace tuner::harness
