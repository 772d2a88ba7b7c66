#include "harness/scaffold/captured_task.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <boost/core/demangle.hpp>

#include "harness/scaffold/captured_tensors.hpp"
#include "harness/scaffold/new_task.hpp"
#include "platform/enum_names.hpp"
#include "platform/errors.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

using Use = CapturedTensor::Use;
using Words = std::vector<std::string>;

constexpr std::uint64_t longest_row_elements = 1024;
constexpr std::size_t longest_name = 40;

bool is_in_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

/// A binary's names can hold anything.
std::string as_literal(const std::string& text) {
  std::string literal = "\"";
  for (const char letter : text) {
    literal += is_in_word(letter) ? std::string(1, letter)
                                  : fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
  }
  return literal + '"';
}

class TaskWriter {
 public:
  TaskWriter(const tracer::CaptureFolder& folder, const std::optional<UserKernel>& source)
      : folder_(folder),
        capture_(folder.capture()),
        source_(source),
        tensors_(find_tensors(folder)) {
    if (source && source->parameters.size() != capture_.arguments.size()) {
      throw InputError(fmt::format("{} has {} parameters, and the captured kernel has {}",
                                   source->name, source->parameters.size(),
                                   capture_.arguments.size()));
    }
  }

  FileSet write() && {
    fields_ = {{"name", task_name(capture_)},
               {"kernel", as_literal(capture_.kernel)},
               {"library_header", ""},
               {"own_headers",
                "#include <cstring>\n#include <fstream>\n#include <set>\n#include <sstream>"},
               {"reference", fill_template("init/original.in", {})},
               {"adjust_inputs", fill_template("init/captured_inputs.in", {})}};
    describe_launch();
    describe_seed();
    describe_tensors();
    describe_module();
    fields_["launch"] = fill_template("init/captured_launch.in", fields_);
    files_[new_task_file] = fill_template("init/captured_task.yaml.in", fields_);
    files_["seed.cu"] = fill_template("init/captured_seed.cu.in", fields_);
    files_["task.cu"] = fill_template("init/task.cu.in", fields_);
    return std::move(files_);
  }

 private:
  void add_data(const std::string& name, Bytes bytes) {
    files_[fmt::format("{}/{}", task_data_folder, name)] = std::move(bytes);
  }

  std::string name_of_tensor(const CapturedTensor& tensor) const {
    for (std::size_t index = 0; source_ && index < capture_.arguments.size(); ++index) {
      if (capture_.arguments[index].address == tensor.mentions.front().parameter_offset) {
        return source_->parameters[index].name;
      }
    }
    const char* stem =
        std::array{"in", "fixed", "out", "scratch"}.at(static_cast<std::size_t>(tensor.use));
    return fmt::format("{}{}", stem, &tensor - tensors_.data() + 1);
  }

  void describe_tensors() {
    std::map<std::string, Words> lists;
    for (CapturedTensor& tensor : tensors_) {
      const std::string name = name_of_tensor(tensor);
      add_data(name + ".tensor", std::move(tensor.contents));
      for (const auto [parameter_offset, tensor_offset] : tensor.mentions) {
        lists["addresses"].push_back(
            fmt::format(R"({{{}, "{}", {}}})", parameter_offset, name, tensor_offset));
      }
      if (tensor.use == Use::scratch) {
        lists["scratch_buffers"].push_back(
            fmt::format(R"({{"{}", {}}})", name, tensor.changed_bytes));
        lists["planned_scratch"].push_back(
            fmt::format(R"({{"{}", {}, true}})", name, tensor.changed_bytes));
        continue;
      }
      const std::uint64_t elements = tensor.range.bytes / bytes_of(tensor.type);
      const std::uint64_t row =
          std::min(std::uint64_t{1} << std::countr_zero(elements), longest_row_elements);
      const std::string entry = fmt::format(R"({{"{}", tuner::DataType::{}, {}, {}}})", name,
                                            name_of(tensor.type), elements / row, row);
      lists["inputs"].push_back(entry);
      if (tensor.use == Use::fixed_input) {
        lists["fixed_inputs"].push_back(as_literal(name));
        continue;
      }
      fields_["spreads"] += fmt::format("      \"{}\": {{mean: {:.3g}, deviation: {:.3g}}}\n", name,
                                        tensor.mean, tensor.deviation);
      if (tensor.use != Use::output) continue;
      lists["outputs"].push_back(entry);
      fields_.try_emplace("dtype", name_of(tensor.type));
    }
    for (const char* key : {"addresses", "scratch_buffers", "planned_scratch", "fixed_inputs"}) {
      fields_[key] = listed(lists[key]);
    }
    fields_["inputs"] = listed(lists["inputs"], ",\n                     ");
    fields_["outputs"] = listed(lists["outputs"], ",\n                      ");
    fields_["tolerance"] = usual_tolerance(fields_["dtype"]);
  }

  void describe_module() {
    add_data("kernel.cubin", capture_.cubin);
    add_data("parameters", capture_.parameters);
    Words variables;
    for (auto& [name, bytes] : find_variables(folder_)) {
      variables.push_back(as_literal(name));
      add_data(fmt::format("{}.variable", variables.size()), std::move(bytes));
    }
    fields_["variables"] = listed(variables);
    // The driver's numbers and the runtime's agree: the most dynamic shared memory, the carve-out,
    // and whether large clusters are allowed.
    Words attributes;
    for (const auto& [attribute, value] : capture_.launch.function_attributes) {
      if ((attribute == 8 || attribute == 9 || attribute == 14) && value > 0) {
        attributes.push_back(fmt::format("{{{}, {}}}", attribute, value));
      }
    }
    fields_["attributes"] = listed(attributes);
  }

  void describe_launch() {
    const tracer::LaunchSettings& launch = capture_.launch;
    std::string attributes;
    const auto add = [&](const char* id, const char* member, const std::string& value) {
      attributes += fmt::format(
          "  attributes.emplace_back().id = cudaLaunchAttribute{};\n  attributes.back().val.{} = "
          "{};\n",
          id, member, value);
    };
    const bool clusters = launch.cluster[0] != 0;
    if (clusters) add("ClusterDimension", "clusterDim", '{' + listed(launch.cluster) + '}');
    if (launch.cooperative) add("Cooperative", "cooperative", "1");
    std::vector<std::uint64_t> offsets;
    std::ranges::transform(capture_.arguments, std::back_inserter(offsets),
                           &tracer::AddressRange::address);
    const auto [x, y, z] = launch.grid;
    fields_.insert({{"grid", listed(launch.grid)},
                    {"block", listed(launch.block)},
                    {"cluster", clusters ? listed(launch.cluster) : ""},
                    {"blocks", std::to_string(std::uint64_t{x} * y * z)},
                    {"shared_bytes", std::to_string(launch.shared_bytes)},
                    {"launch_attributes", attributes},
                    {"argument_offsets", listed(offsets)}});
  }

  std::string planned(tracer::AddressRange argument) const {
    for (const CapturedTensor& tensor : tensors_) {
      for (const CapturedTensor::Mention mention : tensor.mentions) {
        if (mention.parameter_offset != argument.address) continue;
        return fmt::format(R"(tuner::Pointer{{"{}"}})", name_of_tensor(tensor));
      }
    }
    const Bytes bytes = capture_.parameters.substr(argument.address, argument.bytes);
    return fmt::format("tuner::Scalar{{{{{:#04x}}}}}",
                       fmt::join(std::vector<std::uint8_t>(bytes.begin(), bytes.end()), ", "));
  }

  void describe_seed() {
    Words arguments;
    if (source_) {
      for (const tracer::AddressRange each : capture_.arguments) arguments.push_back(planned(each));
      fields_.insert(
          {{"seed_kernel", source_->name}, {"source", std::string(trim(source_->source))}});
    } else {
      Words parameters;
      for (const CapturedTensor& tensor : tensors_) {
        const bool is_real = tensor.use == Use::input || tensor.use == Use::output;
        const char* element = std::array{"__nv_bfloat16", "__half", "float"}.at(
            static_cast<std::size_t>(tensor.type));
        parameters.push_back(
            fmt::format("{}* {}", is_real ? element : "void", name_of_tensor(tensor)));
        arguments.push_back(fmt::format(R"(tuner::Pointer{{"{}"}})", name_of_tensor(tensor)));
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
  const std::optional<UserKernel>& source_;
  std::vector<CapturedTensor> tensors_;
  Fields fields_;
  FileSet files_;
};

}  // namespace

std::string task_name(const tracer::Capture& capture) {
  std::string name = capture.kernel;
  if (name.starts_with("_Z")) {
    const auto match = find_match(boost::core::demangle(name.c_str()), R"((\w+)[<(])");
    if (!match.empty()) name = match[1];
  }
  std::erase_if(name, [](char letter) { return !is_in_word(letter); });
  return name.empty() ? "captured" : name.substr(0, longest_name);
}

FileSet make_task(const tracer::CaptureFolder& folder, const std::optional<UserKernel>& source) {
  return TaskWriter(folder, source).write();
}

}  // namespace tuner::harness
