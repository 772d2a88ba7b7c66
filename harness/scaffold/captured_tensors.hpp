// A capture has allocations, and a task has tensors. This guesses the one from the other.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tracer/capture/capture_folder.hpp"
#include "tracer/capture/elements.hpp"

namespace tuner::harness {

struct CapturedTensor {
  enum class Use : std::uint8_t { input, fixed_input, output, scratch };

  struct Mention {
    std::uint64_t parameter_offset = 0;
    std::uint64_t tensor_offset = 0;
  };

  tracer::AddressRange range;
  std::vector<Mention> mentions;
  Use use = Use::input;
  tracer::RealType type = tracer::RealType::fp32;
  double mean = 0;
  double deviation = 1;
  std::uint64_t changed_bytes = 0;  ///< From its start.
  Bytes contents{};                 ///< Before the launch.
};

/// In the order of the parameters. Throws InputError if the launch follows pointers in memory,
/// which would not hold in a task's buffers, or if it has no output to judge.
std::vector<CapturedTensor> find_tensors(const tracer::CaptureFolder& folder);

/// The module's `__device__` and `__constant__` data, by name. Throws likewise.
std::map<std::string, Bytes> find_variables(const tracer::CaptureFolder& folder);

}  // namespace tuner::harness
