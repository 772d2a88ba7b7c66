#include "harness/init/new_task.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/init/guesses.hpp"
#include "harness/source/kernel_source.hpp"
#include "harness/task/element_types.hpp"
#include "platform/enum_names.hpp"
#include "platform/errors.hpp"
#include "platform/storage/outputs.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

using Kind = Parameter::Kind;
using Words = std::vector<std::string>;

std::string axes_text(const std::array<std::string, 3>& axes) {
  Words sizes(axes.begin(), axes.end());
  while (sizes.size() > 1 && sizes.back() == "1") sizes.pop_back();
  for (std::string& size : sizes) size = fmt::format("uint32_t({})", size);
  return listed(sizes);
}

/// The range is small enough that a few values can be added or multiplied without overflow, unless
/// the type is too narrow.
std::string integer_range(DataType type, bool is_positive) {
  std::int64_t most = size_in_bytes(type) == 1 ? 127 : 1000;
  if (type == DataType::uint8 || type == DataType::fp4x2) most = 255;
  if (type == DataType::boolean) most = 1;
  const std::int64_t least = is_signed_integer(type) && !is_positive ? -most - 1 : 0;
  return fmt::format("{{from: {}, to: {}}}", least, most);
}

class TaskWriter {
 public:
  explicit TaskWriter(const UserKernel& kernel) : kernel_(kernel), guesses_(guess(kernel)) {}

  FileSet write(ReferenceKind reference) const {
    const bool uses_cublas = reference == ReferenceKind::cublas;
    Words knobs;
    std::ranges::transform(guesses_.knobs, std::back_inserter(knobs), &GuessedKnob::name);
    const SeedSource seed = seed_source(kernel_, knobs);
    Fields fields{{"name", kernel_.name()},
                  {"qualified_name", kernel_.qualified_name()},
                  {"source", seed.text},
                  {"seed_kernel", seed.kernel},
                  {"prepare", ""},
                  {"library_header", uses_cublas ? "#include <cublas_v2.h>\n" : ""},
                  {"libraries", uses_cublas ? "[cublas]" : "[]"}};
    describe_keys(fields);
    describe_shapes(fields);
    describe_knobs(fields);
    describe_tensors(fields);
    describe_inputs(fields);
    describe_launch(fields);
    if (uses_cublas) describe_gemm(fields);
    fields["own_headers"] = R"(#include "original.cuh")";
    fields["launch"] = fill_template("init/launch.in", fields) + fields["draw_indices"];
    fields["reference"] =
        fill_template(uses_cublas ? "init/cublas.in" : "init/original.in", fields);
    return {{task_file_name, fill_template("init/task.yaml.in", fields)},
            {"seed.cu", fill_template("init/seed.cu.in", fields)},
            {"task.cu", fill_template("init/task.cu.in", fields)},
            {"original.cuh", original_source(kernel_) + '\n'}};
  }

 private:
  const KernelLaunch& launch() const { return guesses_.original.launch; }

  void describe_keys(Fields& fields) const {
    std::string& sizes = fields["sizes"];
    // The launch may use names from any enclosing namespace.
    const std::string& scope =
        guesses_.original.text.empty() ? kernel_.function.scope : guesses_.original.scope;
    for (std::size_t end = scope.find("::"); end != std::string::npos;
         end = scope.find("::", end + 2)) {
      sizes += fmt::format("  using namespace ::{};\n", scope.substr(0, end));
    }
    std::string& limits = fields["limits"];
    for (const ShapeKey& key : launch().keys) {
      sizes +=
          fmt::format("  [[maybe_unused]] const auto {0} = static_cast<{1}>(shape[\"{0}\"]);\n",
                      key.name, key.type);
      if (key.is_built_in) {
        limits += fmt::format(
            "  if ({0} != {1}) throw std::invalid_argument(\"the kernel is written for {0} = "
            "{1}\");\n",
            key.name, guesses_.timed_shapes.front().at(key.name));
      } else if (guesses_.most_covered.contains(key.name)) {
        limits += fmt::format(
            "  if ({0} > {1}) throw std::invalid_argument(\"the launch covers {0} only up to "
            "{1}\");\n",
            key.name, guesses_.most_covered.at(key.name));
      }
    }
  }

  std::string shape_text(const KeyValues& least, const KeyValues& most) const {
    Words entries;
    for (const ShapeKey& key : launch().keys) {
      const std::int64_t from = least.at(key.name);
      const std::int64_t to = most.at(key.name);
      std::string value =
          from == to ? std::to_string(to) : fmt::format("{{from: {}, to: {}}}", from, to);
      if (key.type == "bool") value = to == 0 ? "false" : "true";
      entries.push_back(key.name + ": " + value);
    }
    return entries.empty() ? "launches: 1" : listed(entries);
  }

  void describe_shapes(Fields& fields) const {
    for (const KeyValues& each : guesses_.timed_shapes) {
      fields["shapes"] += fmt::format("  - {{{}, weight: 1}}\n", shape_text(each, each));
    }
    std::string& checked = fields["check_shapes"] =
        guesses_.check_shapes.empty() ? "# check_shapes:\n" : "check_shapes:\n";
    for (const KeyValues& each : guesses_.check_shapes) {
      checked += fmt::format("  - {{{}}}\n", shape_text(each, each));
    }
    const auto& hidden = guesses_.hidden_shape;
    checked += hidden ? fmt::format("hidden_shapes:\n  - {{{}}}\n",
                                    shape_text(hidden->first, hidden->second))
                      : "# hidden_shapes:\n";
  }

  void describe_knobs(Fields& fields) const {
    std::string& knobs = fields["knobs"] =
        guesses_.knobs.empty() ? "# knobs:\n#   NAME: {values: [1, 2, 4], default: 1}\n"
                               : "knobs:\n";
    for (const GuessedKnob& knob : guesses_.knobs) {
      knobs += fmt::format("  {}: {{values: [{}], default: {}}}\n", knob.name, listed(knob.values),
                           knob.default_value);
    }
  }

  void describe_tensors(Fields& fields) const {
    Words inputs;
    Words outputs;
    std::vector<DataType> output_types;
    for (const GuessedTensor& tensor : guesses_.tensors) {
      if (tensor.is_output) output_types.push_back(tensor.parameter.elements.type);
    }
    const DataType task_type = choose_task_type(output_types);
    for (const GuessedTensor& tensor : guesses_.tensors) {
      const Parameter& parameter = tensor.parameter;
      const auto offset = launch().offset_bytes.find(parameter.name);
      const std::string entry =
          tensor_entry(parameter.name, parameter.elements.type, "uint64_t(" + tensor.rows + ')',
                       "uint64_t(" + tensor.row_elements + ')',
                       offset == launch().offset_bytes.end() ? 0 : offset->second,
                       tensor.is_output ? task_type : parameter.elements.type);
      if (tensor.is_input) inputs.push_back(entry);
      if (tensor.is_output) outputs.push_back(entry);
    }
    fields["inputs"] = listed(inputs, ",\n                     ");
    fields["outputs"] = listed(outputs, ",\n                      ");
    fields["operations"] =
        guesses_.gemm_sizes.empty() ? "0" : "2.0 * " + listed(guesses_.gemm_sizes, " * ");
    describe_precision(task_type, fields);
  }

  void describe_inputs(Fields& fields) const {
    std::string draws;
    for (const bool is_positive : {false, true}) {
      Words ranges;
      for (const GuessedTensor& tensor : guesses_.tensors) {
        const Parameter& parameter = tensor.parameter;
        if (!tensor.is_input || is_real(parameter.elements.type)) continue;
        if (tensor.value_bound.empty()) {
          ranges.push_back(fmt::format(R"("{}": {})", parameter.name,
                                       integer_range(parameter.elements.type, is_positive)));
        } else if (is_positive) {
          draws += fmt::format(
              "    draw_indices<{}><<<1024, 256, 0, stream>>>(inputs.at(\"{}\"), "
              "elements_of(shape, \"{}\"), {}, ++seed);\n",
              cuda_name_of(parameter.elements.type), parameter.name, parameter.name,
              tensor.value_bound);
        }
      }
      fields[is_positive ? "positive_integers" : "integers"] =
          ranges.empty() ? "" : fmt::format(", inputs: {{{}}}", listed(ranges));
    }
    fields["draw_indices"] = draws.empty() ? "" : fill_template("init/draw_indices.in", {});
    fields["adjust_inputs"] =
        draws.empty() ? "" : fill_template("init/index_inputs.in", {{"draws", draws}});
  }

  void describe_launch(Fields& fields) const {
    Words planned;
    Words direct;
    for (const Parameter& each : kernel_.parameters) {
      if (launch().null_pointers.contains(each.name)) {
        planned.emplace_back("tuner::scalar(uint64_t{0})");
        direct.emplace_back("nullptr");
      } else if (each.kind == Kind::tensor) {
        planned.push_back(fmt::format(R"(tuner::Pointer{{"{}"}})", each.name));
        direct.push_back(
            fmt::format(R"(static_cast<{}*>(buffers.at("{}")))", each.type, each.name));
      } else {
        direct.push_back(
            fmt::format("static_cast<{}>({})", each.type, launch().scalars.at(each.name)));
        planned.push_back(fmt::format("tuner::scalar({})", direct.back()));
      }
    }
    const std::string& own = guesses_.original.text;
    fields.insert(
        {{"grid", axes_text(launch().grid)},
         {"block", axes_text(launch().block)},
         {"seed_grid", axes_text(guesses_.seed_launch.grid)},
         {"seed_block", axes_text(guesses_.seed_launch.block)},
         {"shared_bytes", fmt::format("uint32_t({})", launch().shared_bytes)},
         {"planned_arguments", listed(planned, ",\n                    ")},
         {"arguments", listed(direct, ",\n      ")},
         {"launch_origin",
          own.empty()
              ? "CHECK: your file has no launch. This one follows from the kernel's indices."
              : "Your file's launch: " + clip(own, 200)}});
    fields["allow_shared"] = launch().shared_bytes == "0"
                                 ? ""
                                 : fmt::format(
                                       "  require(cudaFuncSetAttribute({}, "
                                       "cudaFuncAttributeMaxDynamicSharedMemorySize, int({})));\n",
                                       kernel_.qualified_name(), launch().shared_bytes);
  }

  void describe_gemm(Fields& fields) const {
    const std::vector<GuessedTensor>& tensors = guesses_.tensors;
    const auto holds_reals = [](const GuessedTensor& each) {
      const DataType type = each.parameter.elements.type;
      return type == DataType::bf16 || type == DataType::fp16 || type == DataType::fp32;
    };
    if (guesses_.gemm_sizes.empty() || !tensors[2].is_output ||
        !std::ranges::all_of(tensors, holds_reals)) {
      throw InputError(
          "--reference cublas is for a GEMM, with three tensors of bf16, fp16 or fp32 and the "
          "sizes m, n and "
          "k. "
          "For another library call, leave it out, and edit the reference in task.cu");
    }
    const auto scalar = [&](const char* name, const char* otherwise) {
      const auto found = std::ranges::find_if(kernel_.parameters, [&](const Parameter& each) {
        return each.kind == Kind::real && lower_case(each.name) == name;
      });
      return found == kernel_.parameters.end() ? otherwise : launch().scalars.at(found->name);
    };
    for (std::size_t index = 0; const std::string letter : {"a", "b", "c"}) {
      const Parameter& tensor = tensors[index].parameter;
      fields[letter + "_name"] = tensor.name;
      fields[letter + "_type"] = std::array{"CUDA_R_16BF", "CUDA_R_16F", "CUDA_R_32F"}.at(
          static_cast<std::size_t>(tensor.elements.type));
      fields[std::array{"m_size", "n_size", "k_size"}.at(index)] = guesses_.gemm_sizes[index];
      ++index;
    }
    fields["alpha"] = scalar("alpha", "1");
    fields["beta"] = scalar("beta", tensors[2].is_input ? "1" : "0");
  }

  const UserKernel& kernel_;
  Guesses guesses_;
};

}  // namespace

std::string tensor_entry(const std::string& name, DataType type, const std::string& rows,
                         const std::string& row_elements, std::uint64_t offset_bytes,
                         DataType task_type) {
  std::string rest = offset_bytes == 0 ? "" : fmt::format(", {}", offset_bytes);
  if (!shares_bound(type) && type != task_type) {
    rest = fmt::format(", {}, /*tolerance=*/{}", offset_bytes, facts_of(type).usual_tolerance);
  }
  return fmt::format(R"({{"{}", tuner::DataType::{}, {}, {}{}}})", name,
                     type == DataType::boolean ? "boolean" : name_of(type), rows, row_elements,
                     rest);
}

DataType choose_task_type(const std::vector<DataType>& outputs) {
  using enum DataType;
  constexpr std::array preferred{bf16, fp16, fp32, fp64, fp8_e5m2, fp8_e4m3};
  const auto* found = std::ranges::find_first_of(preferred, outputs);
  return found == preferred.end() ? fp32 : *found;
}

void describe_precision(DataType task_type, Fields& fields) {
  fields["dtype"] = name_of(task_type);
  fields["tolerance"] = facts_of(task_type).usual_tolerance;
}

FileSet make_task(const UserKernel& kernel, ReferenceKind reference) {
  return TaskWriter(kernel).write(reference);
}

}  // namespace tuner::harness
