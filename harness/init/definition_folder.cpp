#include "harness/init/definition_folder.hpp"

#include <fmt/format.h>

#include <set>

#include "harness/init/new_task.hpp"
#include "harness/task/element_types.hpp"
#include "platform/hash.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

/// Each timed shape is compiled by torch.compile, and all shapes are on the GPU at once.
constexpr std::size_t most_timed_workloads = 8;
constexpr std::size_t most_workloads = 64;

/// Of too many, this keeps some that are spread evenly from the first to the last.
std::vector<Workload> choose_workloads(const std::vector<Workload>& all) {
  std::vector<Workload> distinct;
  for (const Workload& each : all) {
    if (std::ranges::count(distinct, each) == 0) distinct.push_back(each);
  }
  if (distinct.size() <= most_workloads) return distinct;
  std::vector<Workload> chosen;
  chosen.reserve(most_workloads);
  for (std::size_t index = 0; index < most_workloads; ++index) {
    chosen.push_back(distinct[index * (distinct.size() - 1) / (most_workloads - 1)]);
  }
  return chosen;
}

class FolderWriter {
 public:
  explicit FolderWriter(const Definition& definition) : definition_(definition) {
    for (const Workload& workload : choose_workloads(definition.workloads)) add_workload(workload);
  }

  PytorchFolder write() {
    files_["definition.py"] = definition_.reference + '\n';
    files_["task.py"] = fill_template("init/definition_task.py.in", python_fields());
    files_[task_file_name] =
        fill_template("init/pytorch_task.yaml.in",
                      {{"name", dump(definition_.name)},
                       {"description",
                        trim(definition_.description).empty() ? "" : dump(definition_.description)},
                       {"pytorch", has_data_ ? "  file: task.py\n  data: data" : "  file: task.py"},
                       {"shapes", list_shapes()}});
    return {definition_.name, files_};
  }

 private:
  struct Entry {
    std::map<std::string, std::int64_t> axes;
    std::size_t given = 0;  ///< An index into `given_`.

    bool operator==(const Entry&) const = default;
  };

  /// Workloads that differ in nothing count once.
  void add_workload(const Workload& workload) {
    std::vector<std::string> items;
    items.reserve(workload.scalars.size() + workload.stored.size());
    for (const auto& [name, value] : workload.scalars) {
      items.push_back(fmt::format(R"("{}": {})", name, value));
    }
    for (const auto& [name, input] : workload.stored) {
      const std::string file = sha256_of_file(input.file).substr(0, 16) + ".safetensors";
      if (!files_.contains("data/" + file)) files_["data/" + file] = read_file(input.file);
      items.push_back(fmt::format(R"("{}": ("{}", {}))", name, file, dump(input.key)));
      has_data_ = true;
    }
    custom_.insert(workload.custom.begin(), workload.custom.end());
    const std::string given = fmt::format("    {{{}}},\n", fmt::join(items, ", "));
    const auto index = static_cast<std::size_t>(std::ranges::find(given_, given) - given_.begin());
    if (index == given_.size()) given_.push_back(given);
    const Entry entry{workload.axes, index};
    if (std::ranges::count(entries_, entry) == 0) entries_.push_back(entry);
  }

  std::vector<std::string> sizes_of(const Entry& entry, const char* sign) const {
    std::vector<std::string> sizes;
    sizes.reserve(entry.axes.size() + 1);
    for (const auto& [name, size] : entry.axes) {
      sizes.push_back(fmt::format("{}{}{}", name, sign, size));
    }
    if (given_.size() > 1) sizes.push_back(fmt::format("workload{}{}", sign, entry.given));
    return sizes;
  }

  /// If there are many, those that are timed are spread evenly over the list.
  std::string list_shapes() const {
    if (sizes_of(entries_.front(), "").empty()) return "";
    std::string timed = "shapes:\n";
    std::string checked;
    for (std::size_t index = 0; index < entries_.size(); ++index) {
      const bool is_timed = index * most_timed_workloads % entries_.size() < most_timed_workloads;
      (is_timed ? timed : checked) +=
          fmt::format("  - {{{}}}\n", fmt::join(sizes_of(entries_[index], ": "), ", "));
    }
    return checked.empty() ? timed : timed + "check_shapes:\n" + checked;
  }

  std::string make_given_inputs() const {
    std::string text;
    if (has_data_) {
      text +=
          "    inputs = {name: stored(*x) if isinstance(x, tuple) else x for name, x in "
          "inputs.items()}\n";
    }
    if (custom_.empty()) return text;
    std::vector<std::string> sizes;
    sizes.reserve(definition_.axes.size());
    for (const Axis& axis : definition_.axes) {
      sizes.push_back(fmt::format(R"("{0}": {0})", axis.name));
    }
    return text + fmt::format(
                      "    sizes = {{{}}}\n"
                      "    custom = definition.{}(sizes | inputs, torch.empty(0).device)\n"
                      "    inputs = {{name: custom[name] for name in [\"{}\"]}} | inputs\n",
                      fmt::join(sizes, ", "), definition_.custom_inputs,
                      fmt::join(custom_, "\", \""));
  }

  std::string make_random_inputs() const {
    std::string text;
    for (const DefinedInput& input : definition_.inputs) {
      const auto is_random = [&](const Workload& each) {
        return !each.scalars.contains(input.name) && !each.stored.contains(input.name);
      };
      const auto count = std::ranges::count_if(definition_.workloads, is_random);
      if (count == 0 || custom_.contains(input.name)) continue;
      std::string value = is_real(input.type) ? "1.0  # CHECK: no workload gives it."
                                              : "1  # CHECK: no workload gives it.";
      if (input.shape) {
        value = fmt::format("random_input([{}], torch.{})", fmt::join(*input.shape, ", "),
                            facts_of(input.type).pytorch_name);
      }
      if (count != std::ssize(definition_.workloads)) {
        text += fmt::format("    if \"{}\" not in inputs:\n    ", input.name);
      }
      text += fmt::format("    inputs[\"{}\"] = {}\n", input.name, value);
    }
    return text;
  }

  Fields python_fields() const {
    Fields fields{
        {"name", definition_.name},
        {"imports", has_data_ ? "import functools\nimport os\nfrom pathlib import Path\n\n"
                                "from safetensors.torch import load_file\n"
                              : ""},
        {"load_stored", has_data_ ? fill_template("init/definition_stored.py.in", {}) : ""},
        {"workloads", fmt::format("{}", fmt::join(given_, ""))},
        {"parameters", fmt::format("{}", fmt::join(sizes_of(entries_.front(), "="), ", "))},
        {"workload", given_.size() > 1 ? "workload" : "0"},
        {"axes", ""},
        {"given", make_given_inputs()},
        {"random", make_random_inputs()},
        {"names", ""}};
    for (const Axis& axis : definition_.axes) {
      if (axis.value) fields["axes"] += fmt::format("    {} = {}\n", axis.name, *axis.value);
    }
    for (const DefinedInput& input : definition_.inputs) {
      fields["names"] += fmt::format("{}\"{}\"", fields["names"].empty() ? "" : ", ", input.name);
    }
    return fields;
  }

  const Definition& definition_;
  std::vector<Entry> entries_;
  std::vector<std::string> given_;  ///< The distinct lines of WORKLOADS.
  std::set<std::string> custom_;
  bool has_data_ = false;
  FileSet files_;
};

}  // namespace

PytorchFolder make_definition_folder(const Definition& definition) {
  return FolderWriter(definition).write();
}

}  // namespace tuner::harness
