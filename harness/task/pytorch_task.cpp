#include "harness/task/pytorch_task.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "harness/task/problem_json.hpp"
#include "harness/task/python.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

constexpr const char* description_file = "description.json";
constexpr std::size_t longest_label_bytes = 28;

bool has_name(const std::vector<Tensor>& tensors, const std::string& name) {
  return std::ranges::count(tensors, name, &Tensor::name) != 0;
}

Json ask_for_description(const Path& file, const std::vector<Shape>& shapes, const Path& data) {
  const TemporaryFolder folder;
  Json request{{"file", absolute(file).lexically_normal().string()}};
  for (const Shape& shape : shapes) request["shapes"].push_back(shape.by_name);
  write_file(folder.path() / python_request_file, dump(request));
  Command command = python_command("describe");
  command.folder = folder.path();
  command.environment["CUDA_VISIBLE_DEVICES"] = "";
  if (!data.empty()) command.environment["TUNER_TASK_DATA"] = data;
  require_python_answer(folder.path(), run(command), description_file);
  return parse_json(read_file(folder.path() / description_file));
}

}  // namespace

bool PytorchTask::is_parameter(const Tensor& tensor) const {
  return std::ranges::count(parameters, tensor.name) != 0;
}

DataType PytorchTask::main_type() const {
  using enum DataType;
  const std::vector<Tensor> tensors = distinct_tensors(problems.front());
  for (const DataType type : {bf16, fp16, fp32, fp64}) {
    if (std::ranges::count(tensors, type, &Tensor::type) != 0) return type;
  }
  return fp32;
}

/// Eager PyTorch rounds after every operator, and its convolutions use TF32. These leave room for
/// both. The bound itself follows the reference's measured error.
double PytorchTask::usual_tolerance() const {
  using enum DataType;
  const std::map<DataType, double> tolerances{
      {bf16, 0.15}, {fp16, 0.03}, {fp32, 0.01}, {fp64, 1e-9}};
  return tolerances.at(main_type());
}

std::uint64_t PytorchTask::job_memory_bytes() const {
  const auto total = [](const std::vector<Tensor>& tensors) {
    return std::transform_reduce(tensors.begin(), tensors.end(), std::uint64_t{0}, std::plus(),
                                 bytes_of);
  };
  std::uint64_t bytes = 0;
  for (std::size_t index = 0; index < problems.size(); ++index) {
    const std::uint64_t inputs = total(problems[index].inputs);
    // The judge has outputs for each side and for the oracle. A call takes its memory twice in the
    // oracle's wider type, and about once more as the candidates' scratch.
    bytes += inputs + 3 * total(problems[index].outputs) + 3 * (inputs + temporary_bytes.at(index));
  }
  return bytes;
}

std::string PytorchTask::label(std::size_t index) const {
  std::vector<std::string> words;
  std::size_t bytes = 0;
  for (const Tensor& input : problems.at(index).inputs) {
    const std::string word = fmt::format("{}", fmt::join(input.sizes, "x"));
    if (is_parameter(input) || word.empty() || std::ranges::count(words, word) != 0) continue;
    bytes += word.size() + 1;
    if (words.empty() || bytes <= longest_label_bytes) words.push_back(word);
  }
  return words.empty() ? "its inputs" : fmt::format("{}", fmt::join(words, " "));
}

SourceFile PytorchTask::placeholder_seed() const {
  std::vector<std::string> names;
  std::ranges::transform(problems.front().inputs, std::back_inserter(names), &Tensor::name);
  return {"seed.py",
          fmt::format("# No kernel has been written yet, so this file stands for the reference.\n"
                      "def run({}):\n    raise NotImplementedError\n",
                      fmt::join(names, ", "))};
}

PytorchTask read_pytorch_task(const Path& file, const std::vector<Shape>& shapes,
                              const Path& data) {
  read_text_file(file, source_limit_bytes);  // This names a binary or oversized file at once.
  const Json json = ask_for_description(file, shapes, data);
  PytorchTask value;
  try {
    TUNER_READ(function, problems, temporary_bytes, parameters, has_dropout, signature);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file.string(), error.what()));
  }
  for (const Json& shape : json.at("shapes")) value.shapes.push_back({shape});
  for (const std::string name : json.at("sources")) {
    value.sources.push_back({name, read_text_file(file.parent_path() / name, source_limit_bytes)});
  }
  return value;
}

std::string describe_tensors(const PytorchTask& task, std::size_t index) {
  const Problem& problem = task.problems.at(index);
  std::string text;
  for (const Tensor& tensor : distinct_tensors(problem)) {
    const char* role = task.is_parameter(tensor) ? "parameter" : "input";
    const bool is_input = has_name(problem.inputs, tensor.name);
    text +=
        fmt::format("  {} {}: {}{}\n", is_input ? role : "output", tensor.name, describe(tensor),
                    is_input && has_name(problem.outputs, tensor.name) ? ", updated in place" : "");
  }
  for (const auto& [name, value] : problem.scalars.by_name) {
    text += fmt::format("  scalar {} = {}\n", name, value);
  }
  for (const auto& [name, value] : problem.scalars.reals) {
    text += fmt::format("  real scalar {} = {}\n", name, value);
  }
  return text;
}

}  // namespace tuner::harness
