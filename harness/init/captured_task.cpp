#include "harness/init/captured_task.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <tuner/v1/task.hpp>

#include "harness/init/captured_tensors.hpp"
#include "harness/init/new_task.hpp"
#include "harness/source/kernel_source.hpp"
#include "platform/enum_names.hpp"
#include "platform/errors.hpp"
#include "platform/storage/outputs.hpp"
#include "platform/text.hpp"
#include "tracer/model/kernel_name.hpp"

namespace tuner::harness {
namespace {

using Words = std::vector<std::string>;

constexpr std::uint64_t longest_row_elements = 1024;
constexpr std::size_t longest_name = 40;

bool is_in_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

/// Escapes the text as a C++ string literal, since a symbol's name can contain any byte.
std::string as_literal(const std::string& text) {
  std::string literal = "\"";
  for (const char letter : text) {
    literal += is_in_word(letter) ? std::string(1, letter)
                                  : fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
  }
  return literal + '"';
}

class CapturedTaskWriter {
 public:
  CapturedTaskWriter(const tracer::CaptureFolder& folder, const std::optional<UserKernel>& source)
      : folder_(folder), capture_(folder.capture()), parameters_(capture_), source_(source) {
    if (source && !capture_.later.empty()) {
      throw InputError(
          "--source is for a capture of one launch. Leave it out, and put your kernels into "
          "seed.cu");
    }
    if (source && source->parameters.size() != capture_.arguments.size()) {
      throw InputError(fmt::format("{} has {} parameters, and the captured kernel has {}",
                                   source->name(), source->parameters.size(),
                                   capture_.arguments.size()));
    }
    std::map<std::uint64_t, DeclaredPointer> declared;
    for (std::size_t index = 0; const tracer::CapturedLaunch* launch : capture_.launches()) {
      const std::uint64_t start = parameters_.starts[index++];
      for (const auto& [offset, pointer] : find_declared_pointers(*launch, source)) {
        declared[start + offset] = pointer;
      }
    }
    tensors_ = find_tensors(folder, declared);
  }

  CapturedTask write() && {
    fields_ = {{"name", task_name(capture_)},
               {"library_header", ""},
               {"prepare", "    find_overwritten_outputs();\n"},
               {"own_headers",
                "#include <cstring>\n#include <fstream>\n#include <set>\n#include <sstream>"},
               {"reference", fill_template("init/original.in", {})},
               {"adjust_inputs", fill_template("init/captured_inputs.in", {})}};
    describe_first_launch();
    describe_seed();
    describe_tensors();
    describe_launches();
    fields_["launch"] = fill_template("init/captured_launch.in", fields_);
    files_[task_file_name] = fill_template("init/captured_task.yaml.in", fields_);
    files_["seed.cu"] = fill_template("init/captured_seed.cu.in", fields_);
    files_["task.cu"] = fill_template("init/task.cu.in", fields_);
    return {std::move(files_), std::move(untyped_outputs_)};
  }

 private:
  void add_data(const std::string& name, Bytes bytes) {
    files_[fmt::format("{}/{}", task_data_folder, name)] = std::move(bytes);
  }

  std::string entry_for(const CapturedTensor& tensor, DataType type) const {
    const std::uint64_t elements = tensor.range.bytes / size_in_bytes(type);
    const std::uint64_t row =
        std::min(std::uint64_t{1} << std::countr_zero(elements), longest_row_elements);
    return tensor_entry(tensor.name, type, std::to_string(elements / row), std::to_string(row),
                        tensor.range.address % tensor_alignment_bytes,
                        tensor.is_output ? task_type_ : type);
  }

  std::ptrdiff_t launch_of(CapturedTensor::ParameterReference mention) const {
    return std::ranges::upper_bound(parameters_.starts, mention.parameter_offset) -
           parameters_.starts.begin();
  }

  void describe_exact_output(const CapturedTensor& tensor, std::map<std::string, Words>& lists) {
    if (!tensor.is_type_known) untyped_outputs_.push_back(tensor.name);
    if (tensor.looks_like) {
      fields_["doubts"] += fmt::format(
          "// CHECK: {} is compared exactly, since it may hold integers. If it holds floats, make "
          "it\n// {} in both lists.\n",
          tensor.name, entry_for(tensor, *tensor.looks_like));
    }
    Words samples;
    for (const auto [offset, value] : tensor.changed_samples) {
      samples.push_back(fmt::format("{{{}, {}}}", offset, value));
    }
    if (samples.empty()) return;
    lists["changes"].push_back(
        fmt::format(R"({{"{}", {{{}, {{{}}}}}}})", tensor.name,
                    tensor.has_tensor_map
                        ? tensor.range.bytes
                        : std::min(tensor.range.bytes, (tensor.changed_bytes + 511) / 512 * 512),
                    listed(samples)));
  }

  void describe_tensors() {
    std::map<std::string, Words> lists;
    std::vector<DataType> output_types;
    for (const CapturedTensor& tensor : tensors_) {
      if (tensor.is_output) output_types.push_back(tensor.type);
    }
    task_type_ = choose_task_type(output_types);
    fields_["doubts"] = "";
    for (CapturedTensor& tensor : tensors_) {
      add_data(tensor.name + ".tensor", std::move(tensor.contents));
      for (const auto [parameter_offset, tensor_offset] : tensor.mentions) {
        lists["addresses"].push_back(
            fmt::format(R"({{{}, "{}", {}}})", parameter_offset, tensor.name, tensor_offset));
      }
      lists["inputs"].push_back(entry_for(tensor, tensor.type));
      if (is_real(tensor.type)) {
        fields_["spreads"] += fmt::format("      \"{}\": {{mean: {:.3g}, deviation: {:.3g}}}\n",
                                          tensor.name, tensor.mean, tensor.deviation);
      } else {
        lists["fixed_inputs"].push_back(as_literal(tensor.name));
      }
      if (!tensor.is_output) continue;
      lists["outputs"].push_back(lists["inputs"].back());
      if (launch_of(tensor.mentions.front()) != launch_of(tensor.mentions.back())) {
        fields_["doubts"] += fmt::format(
            "// CHECK: several launches use {}. If nothing reads it after them, it is a "
            "workspace.\n",
            tensor.name);
      }
      if (!is_real(tensor.type)) describe_exact_output(tensor, lists);
    }
    fields_["spreads"] =
        fields_["spreads"].empty() ? " {}\n" : "\n    inputs:\n" + fields_["spreads"];
    for (const char* key : {"addresses", "fixed_inputs"}) fields_[key] = listed(lists[key]);
    fields_["changes"] = listed(lists["changes"], ",\n    ");
    fields_["inputs"] = listed(lists["inputs"], ",\n                     ");
    fields_["outputs"] = listed(lists["outputs"], ",\n                      ");
    describe_precision(task_type_, fields_);
  }

  /// Adds the launch's files, and returns its entry in the plug-in's table.
  std::string add_launch(const tracer::CapturedLaunch& captured, std::size_t index) {
    add_data(fmt::format("{}.cubin", index + 1), captured.cubin);
    Words variables;
    for (auto& [name, bytes] : find_variables(folder_, captured)) {
      variables.push_back(as_literal(name));
      add_data(fmt::format("{}-{}.variable", index + 1, variables.size()), std::move(bytes));
    }
    // Attributes 8, 9 and 14 have the same numbers in the driver and runtime APIs. They are the
    // maximum dynamic shared memory, the carve-out, and permission for non-portable cluster sizes.
    Words attributes;
    const tracer::LaunchSettings& launch = captured.launch;
    for (const auto& [attribute, value] : launch.function_attributes) {
      if ((attribute == 8 || attribute == 9 || attribute == 14) && value > 0) {
        attributes.push_back(fmt::format("{{{}, {}}}", attribute, value));
      }
    }
    std::vector<std::uint64_t> offsets;
    offsets.reserve(captured.arguments.size());
    for (const tracer::AddressRange argument : captured.arguments) {
      offsets.push_back(parameters_.starts[index] + argument.address);
    }
    return fmt::format(
        "{{.kernel = {}, .function_attributes = {{{}}}, .variables = {{{}}},\n     .grid = {{{}}}, "
        ".block = {{{}}}, .cluster = {{{}}}, .cooperative = {}, .shared_bytes = {},\n     "
        ".argument_offsets = {{{}}}}}",
        as_literal(captured.kernel), listed(attributes), listed(variables), listed(launch.grid),
        listed(launch.block), listed(launch.cluster), launch.cooperative, launch.shared_bytes,
        listed(offsets));
  }

  void describe_launches() {
    add_data("parameters", parameters_.bytes);
    Words entries;
    for (const tracer::CapturedLaunch* each : capture_.launches()) {
      entries.push_back(add_launch(*each, entries.size()));
    }
    fields_["launches"] = listed(entries, ",\n    ");
  }

  void describe_first_launch() {
    const tracer::LaunchSettings& launch = capture_.launch;
    const auto [x, y, z] = launch.grid;
    fields_.insert({{"grid", listed(launch.grid)},
                    {"block", listed(launch.block)},
                    {"cluster", launch.cluster[0] != 0 ? listed(launch.cluster) : ""},
                    {"blocks", std::to_string(std::uint64_t{x} * y * z)},
                    {"shared_bytes", std::to_string(launch.shared_bytes)}});
  }

  static std::string pointer_to(const CapturedTensor& tensor) {
    return fmt::format(R"(tuner::Pointer{{"{}"}})", tensor.name);
  }

  /// A plan's scalars cannot hold addresses, so a struct's pointers become trailing arguments.
  std::string planned(std::size_t index, Prologue& prologue, Words& more_arguments) const {
    const tracer::AddressRange argument = capture_.arguments[index];
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only a task with a source has a plan.
    const std::string& parameter = source_->parameters[index].name;
    Bytes bytes = capture_.parameters.substr(argument.address, argument.bytes);
    for (const CapturedTensor& tensor : tensors_) {
      for (const CapturedTensor::ParameterReference mention : tensor.mentions) {
        if (!argument.holds(mention.parameter_offset)) continue;
        if (tensor.has_tensor_map) {
          throw InputError(
              fmt::format("{} holds a tensor map. Leave --source out, and give the seed a plan "
                          "with a tuner::TensorMap",
                          parameter));
        }
        if (argument.bytes == sizeof(void*)) return pointer_to(tensor);
        const std::uint64_t offset = mention.parameter_offset - argument.address;
        const std::string address = fmt::format("{}_address_{}", parameter, offset);
        prologue.parameters.push_back("void* " + address);
        prologue.statements +=
            fmt::format("  memcpy(reinterpret_cast<char*>(&{}) + {}, &{}, sizeof(void*));\n",
                        parameter, offset, address);
        more_arguments.push_back(pointer_to(tensor));
        bytes.replace(offset, sizeof(void*), std::min(sizeof(void*), bytes.size() - offset), '\0');
      }
    }
    return fmt::format("tuner::Scalar{{{{{:#04x}}}}}",
                       fmt::join(std::vector<std::uint8_t>(bytes.begin(), bytes.end()), ", "));
  }

  void describe_seed() {
    Words arguments;
    if (source_) {
      Prologue prologue;
      Words more_arguments;
      for (std::size_t index = 0; index < capture_.arguments.size(); ++index) {
        arguments.push_back(planned(index, prologue, more_arguments));
      }
      arguments.insert(arguments.end(), more_arguments.begin(), more_arguments.end());
      const SeedSource seed = seed_source(*source_, {}, prologue);
      fields_.insert({{"seed_kernel", seed.kernel}, {"source", seed.text}});
    } else {
      Words parameters;
      for (const CapturedTensor& tensor : tensors_) {
        parameters.push_back(fmt::format(
            "{}* {}", tensor.is_type_known ? cuda_name_of(tensor.type) : "void", tensor.name));
        arguments.push_back(pointer_to(tensor));
      }
      fields_["seed_kernel"] = "candidate";
      fields_["source"] = fmt::format(
          "// CHECK: a capture holds no source, and a campaign needs a correct seed. Write one "
          "here.\nextern \"C\" __global__ void candidate({}) {{}}",
          listed(parameters));
    }
    fields_["planned_arguments"] = listed(arguments, ",\n                    ");
  }

  const tracer::CaptureFolder& folder_;
  const tracer::Capture& capture_;
  JoinedParameters parameters_;
  const std::optional<UserKernel>& source_;
  std::vector<CapturedTensor> tensors_;
  DataType task_type_ = DataType::fp32;
  Fields fields_;
  FileSet files_;
  Words untyped_outputs_;
};

}  // namespace

std::string task_name(const tracer::Capture& capture) {
  const std::string whole = capture.range.value_or(tracer::short_name(capture.kernel));
  std::string name(split(split(whole, "<").front(), "::").back());
  std::erase_if(name, [](char letter) { return !is_in_word(letter); });
  return name.empty() ? "captured" : name.substr(0, longest_name);
}

CapturedTask make_task(const tracer::CaptureFolder& folder,
                       const std::optional<UserKernel>& source) {
  return CapturedTaskWriter(folder, source).write();
}

}  // namespace tuner::harness
