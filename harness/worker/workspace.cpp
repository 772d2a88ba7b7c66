#include "harness/worker/workspace.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cmath>

namespace tuner::harness {
namespace {

std::uint64_t elements(const Tensor& tensor) { return tensor.rows * tensor.row_elements; }

std::uint64_t bytes(const Tensor& tensor) { return elements(tensor) * size_in_bytes(tensor.type); }

std::uint32_t type_code(const Tensor& tensor) { return static_cast<std::uint32_t>(tensor.type); }

CUdeviceptr address(void* pointer) { return std::bit_cast<CUdeviceptr>(pointer); }

}  // namespace

template <class... Arguments>
void Workspace::launch(const char* kernel, Arguments... arguments) {
  std::array<void*, sizeof...(arguments)> pointers{static_cast<void*>(&arguments)...};
  TUNER_CUDA(cuLaunchKernel, kernels_.function(kernel), 2048, 1, 1, 256, 1, 1, 0, queue_.stream(),
             pointers.data(), nullptr);
}

template <class Result, class... Arguments>
Result Workspace::ask(const char* kernel, Arguments... arguments) {
  Result result{};
  TUNER_CUDA(cuMemsetD8Async, result_.address(), 0, result_.bytes(), queue_.stream());
  launch(kernel, arguments..., result_.address());
  queue_.wait();
  TUNER_CUDA(cuMemcpyDtoH, &result, result_.address(), sizeof(result));
  return result;
}

Workspace::Workspace(const tracer::Module& kernels, Queue& queue, const Task& task,
                     const Shape& shape, DataType type, std::uint64_t seed)
    : kernels_(kernels), queue_(queue), problem_(task.describe(shape, type)) {
  for (const Tensor& input : problem_.inputs) {
    expected_[input.name] = buffers_[input.name] = allocate(bytes(input));
    launch("fill_normal", buffers_[input.name], type_code(input), elements(input), seed++);
  }
  if (problem_.outputs.empty()) throw std::invalid_argument("it has no output to check");
  for (const Tensor& output : problem_.outputs) {
    if (elements(output) == 0 || elements(output) >> 32 != 0) {
      throw std::invalid_argument(output.name + " must have between 1 and 2^32 - 1 elements");
    }
    buffers_[output.name] = allocate(bytes(output));
    expected_[output.name] = allocate(elements(output) * sizeof(float));
  }
  task.compute_expected(shape, expected_, queue_.stream());
  // The oracle is the task's own and may be slow, so the candidates' deadline does not bind it.
  TUNER_CUDA(cuStreamSynchronize, queue_.stream());
}

void* Workspace::allocate(std::uint64_t bytes) { return memory_.emplace_back(bytes).pointer(); }

void Workspace::run_poisoned(const Work& work) {
  for (const Tensor& output : problem_.outputs) {
    // All ones is a NaN in each of the types.
    TUNER_CUDA(cuMemsetD8Async, address(buffers_.at(output.name)), 0xff, bytes(output),
               queue_.stream());
  }
  work();
  queue_.wait();
}

Accuracy Workspace::check_outputs(double tolerance) {
  Accuracy accuracy;
  for (const Tensor& output : problem_.outputs) {
    void* actual = buffers_.at(output.name);
    void* expected = expected_.at(output.name);
    const auto [wrong, worst] = ask<std::array<std::uint64_t, 2>>(
        "compare", actual, type_code(output), expected, output.rows, output.row_elements,
        static_cast<float>(tolerance));
    const double error = std::bit_cast<float>(static_cast<std::uint32_t>(worst >> 32));
    accuracy.worst_error = std::max(accuracy.worst_error, error);
    if (wrong == 0) continue;
    const std::uint64_t at = worst & 0xffffffff;
    const auto [found, wanted] =
        ask<std::array<float, 2>>("read_element", actual, type_code(output), expected, at);
    accuracy.complaint = fmt::format(
        "{} of {} elements of {} are wrong. The worst, in row {} at {}, is {} and should be {:.6g} "
        "(error {:.3g}, tolerance {})",
        wrong, elements(output), output.name, at / output.row_elements, at % output.row_elements,
        std::isnan(found) ? "NaN or never written" : fmt::format("{:.6g}", found), wanted, error,
        tolerance);
    break;
  }
  return accuracy;
}

bool Workspace::same_outputs(const Work& first, const Work& second) {
  run_poisoned(first);
  copies_.clear();
  for (const Tensor& output : problem_.outputs) {
    TUNER_CUDA(cuMemcpyDtoDAsync, copies_.emplace_back(bytes(output)).address(),
               address(buffers_.at(output.name)), bytes(output), queue_.stream());
  }
  run_poisoned(second);
  for (std::size_t index = 0; index < copies_.size(); ++index) {
    const Tensor& output = problem_.outputs[index];
    if (ask<std::uint32_t>("find_difference", copies_[index].address(), buffers_.at(output.name),
                           bytes(output) / 2) != 0) {
      return false;
    }
  }
  return true;
}

}  // namespace tuner::harness
