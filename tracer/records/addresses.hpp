// Reconstructs the addresses that an instruction accessed from the words that its probe captured.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "platform/files.hpp"
#include "tracer/records/ring_reader.hpp"
#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

/// Finds a launch's tensor maps, in its parameters or in GPU memory. It is shared between threads.
class TensorMaps {
 public:
  /// Gives no bytes for an address that cannot be read.
  using ReadMemory = std::function<Bytes(std::uint64_t address, std::size_t bytes)>;

  struct Found {
    std::uint32_t index;
    TensorMap map;
  };

  TensorMaps(Bytes parameters, ReadMemory read_memory)
      : parameters_(std::move(parameters)), read_memory_(std::move(read_memory)) {}

  /// `parameters_address` is only the low word. Returns null if the map cannot be decoded.
  const Found* find(std::uint64_t address, std::uint32_t parameters_address);

  const TensorMap& at(std::uint32_t index);
  std::vector<TensorMap> all() const;

 private:
  Bytes parameters_;
  ReadMemory read_memory_;
  std::mutex mutex_;
  std::map<std::uint64_t, std::optional<Found>> by_address_;
  std::vector<const TensorMap*> by_index_;
};

struct AddressSource {
  const ProbeTable& table;
  TensorMaps& maps;
  std::uint32_t parameters_address;
};

/// Fills in `access`, except for its offset and step, and returns whether any lane was active. The
/// access gets no address if its tensor map is unknown.
bool decode_access(const AccessShape& shape, Words record, const AddressSource& source,
                   Access& access);

void add_access(AccessTotals& totals, const Access& access);
void add_totals(AccessTotals& totals, const AccessTotals& more);

/// Returns the stored form, in which evenly spaced addresses become the first one and a stride.
Access compacted(Access access);

}  // namespace tuner::tracer
