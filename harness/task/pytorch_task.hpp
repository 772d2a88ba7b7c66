// A task that a PyTorch function or module defines.
#pragma once

#include <tuner/v1/task.hpp>

#include "harness/task/source_file.hpp"
#include "platform/files.hpp"

namespace tuner::harness {

struct PytorchTask {
  /// The task's file, and then the modules that it imports from its own folder.
  std::vector<SourceFile> sources;
  std::string function;  ///< "Model" for a module.
  /// One of each for every shape that was asked about. A shape has all of the file's sizes.
  std::vector<Shape> shapes;
  std::vector<Problem> problems;
  std::vector<std::uint64_t> temporary_bytes;  ///< The most that eager's new tensors take at once.
  std::vector<std::string> parameters;         ///< Those inputs that are the module's own.
  bool has_dropout = false;
  std::string signature;  ///< JSON that only an exported package reads.

  bool is_parameter(const Tensor& tensor) const;

  /// The narrowest floating-point type among the tensors, other than fp8.
  DataType main_type() const;

  /// The most that an error bound may be, unless the task says otherwise.
  double usual_tolerance() const;

  /// An estimate of the most that a job on all shapes takes of the GPU's memory.
  std::uint64_t job_memory_bytes() const;

  /// Names a shape by its arguments' sizes, such as "4096x1024 1024".
  std::string label(std::size_t index) const;

  /// The seed of a task that gives none. It shows the function to write, and stands for the
  /// reference.
  SourceFile placeholder_seed() const;
};

/// Runs the file in the user's Python, with no GPU. Throws InputError with the file's traceback.
PytorchTask read_pytorch_task(const Path& file, const std::vector<Shape>& shapes, const Path& data);

/// Lists the tensors and the scalars of one shape.
std::string describe_tensors(const PytorchTask& task, std::size_t index);

}  // namespace tuner::harness
