// A capture has allocations, and a task has tensors. This guesses the one from the other.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/init/declared_pointers.hpp"
#include "tracer/capture/capture_folder.hpp"

namespace tuner::harness {

struct CapturedTensor {
  struct Mention {
    std::uint64_t parameter_offset = 0;
    std::uint64_t tensor_offset = 0;
  };

  struct ChangedByte {
    std::uint64_t offset = 0;
    std::uint8_t value = 0;  ///< After the launch.
  };

  tracer::AddressRange range;
  std::vector<Mention> mentions;
  std::string name{};
  bool is_output = false;
  bool has_tensor_map = false;
  DataType type = DataType::uint8;  ///< Bytes, unless its type can be told.
  bool is_type_known = false;
  std::optional<DataType> looks_like{};  ///< Where its look alone does not settle that.
  double mean = 0;
  double deviation = 1;
  std::uint64_t changed_bytes = 0;  ///< From its start.
  /// A few, from all over an output that holds no reals. None if it seems to be a counter.
  std::vector<ChangedByte> changed_samples{};
  Bytes contents{};  ///< Before the launch.
};

/// In the order of the parameters. Throws InputError if the launch follows pointers in memory,
/// which would not hold in a task's buffers, or if it has no output to judge.
std::vector<CapturedTensor> find_tensors(const tracer::CaptureFolder& folder,
                                         const std::map<std::uint64_t, DeclaredPointer>& declared);

/// The module's `__device__` and `__constant__` data, by name. Throws likewise, and if the launch
/// changed any, since a candidate has a module of its own.
std::map<std::string, Bytes> find_variables(const tracer::CaptureFolder& folder);

}  // namespace tuner::harness
