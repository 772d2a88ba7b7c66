// What the harness knows about each floating-point DataType.
//
// A new one needs a row here, and its conversions in harness/device/tensors.cu (with
// tensors_dialect.cuh) and tracer/capture/elements.hpp. `init` and `export` learn it from
// harness/source/cuda_file.cpp, templates/init/task.cu.in and templates/export/*.cu.in.
#pragma once

#include <algorithm>
#include <array>
#include <tuner/v1/values.hpp>

#include "tracer/capture/elements.hpp"

namespace tuner::harness {

struct FloatType {
  DataType type;
  tracer::RealType on_host;  ///< How the host reads it.
  std::int32_t kernel_code;  ///< The `type` that the kernels in tensors.cu take.
  /// A reference can be exact by luck, so the error bound is never lower than this. It allows two
  /// roundings of a 16-bit output, and another order of summation in fp32.
  double least_bound;
  const char* usual_tolerance;  ///< What `init` writes.
};

/// From the coarsest to the finest.
constexpr auto float_types = std::to_array<FloatType>({
    {DataType::bf16, tracer::RealType::bf16, 0, 0x1p-7, "0.02"},
    {DataType::fp16, tracer::RealType::fp16, 1, 0x1p-10, "0.003"},
    {DataType::fp32, tracer::RealType::fp32, 2, 0x1p-18, "1.0e-4"},
});

constexpr bool has_row_for_each_float_type() {
  for (std::size_t index = 0; index < names(DataType{}).size(); ++index) {
    const auto type = static_cast<DataType>(index);
    if (is_real(type) && std::ranges::count(float_types, type, &FloatType::type) != 1) return false;
  }
  return true;
}
static_assert(has_row_for_each_float_type());

/// The type must be a floating-point one.
constexpr const FloatType& float_type(DataType type) {
  return float_types.at(static_cast<std::size_t>(
      std::ranges::find(float_types, type, &FloatType::type) - float_types.begin()));
}

}  // namespace tuner::harness
