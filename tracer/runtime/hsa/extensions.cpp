#include "tracer/runtime/hsa/extensions.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace tuner::tracer::hsa {
namespace {

/// ROCm 6.0 and later use this major version, whose table only grows at its end.
constexpr std::uint32_t stable_version = 2;

/// Slots are numbered from 1, as in rocprofiler-sdk's ABI checks.
namespace slot {
constexpr std::size_t queue_cu_set_mask = 11;
constexpr std::size_t memory_fill = 25;
constexpr std::size_t queue_intercept_create = 38;
constexpr std::size_t queue_intercept_register = 39;
constexpr std::size_t queue_set_priority = 40;
constexpr std::size_t counted_queue_acquire = 77;
constexpr std::size_t queue_create = 87;
}  // namespace slot

/// Returns null if the table has no such slot. A table's minor version is its size.
template <class Function>
Function** find_slot(AmdExtTable& table, std::size_t number) {
  const std::size_t offset = sizeof(ApiTableVersion) + (number - 1) * sizeof(Function*);
  if (table.version.major_id != stable_version || offset >= table.version.minor_id) return nullptr;
  return reinterpret_cast<Function**>(reinterpret_cast<std::byte*>(&table) + offset);
}

template <class Function>
void read_slot(AmdExtTable& table, std::size_t number, Function*& function) {
  if (Function* const* place = find_slot<Function>(table, number)) function = *place;
}

template <class Function>
void replace_slot(AmdExtTable& table, std::size_t number, Function* function) {
  Function** place = find_slot<Function>(table, number);
  if (place != nullptr && *place != nullptr) *place = function;
}

}  // namespace

Extensions read_extensions(AmdExtTable& table) {
  const ApiTableVersion version = table.version;
  if (version.major_id != stable_version) {
    if (version.major_id != HSA_AMD_EXT_API_TABLE_MAJOR_VERSION ||
        version.minor_id != sizeof(table)) {
      throw std::runtime_error(
          fmt::format("its ROCm has version {}.{} of HSA's extension table, whose layout is "
                      "unknown. Use ROCm 6 "
                      "or later, or build tuner with that ROCm's headers",
                      version.major_id, version.minor_id));
    }
    return {table.hsa_amd_queue_cu_set_mask_fn, table.hsa_amd_memory_fill_fn,
            table.hsa_amd_queue_intercept_create_fn, table.hsa_amd_queue_intercept_register_fn,
            table.hsa_amd_queue_set_priority_fn};
  }
  Extensions found;
  read_slot(table, slot::queue_cu_set_mask, found.hsa_amd_queue_cu_set_mask_fn);
  read_slot(table, slot::memory_fill, found.hsa_amd_memory_fill_fn);
  read_slot(table, slot::queue_intercept_create, found.hsa_amd_queue_intercept_create_fn);
  read_slot(table, slot::queue_intercept_register, found.hsa_amd_queue_intercept_register_fn);
  read_slot(table, slot::queue_set_priority, found.hsa_amd_queue_set_priority_fn);
  read_slot(table, slot::counted_queue_acquire, found.hsa_amd_counted_queue_acquire_fn);
  read_slot(table, slot::queue_create, found.hsa_amd_queue_create_fn);
  return found;
}

void replace_queue_makers(AmdExtTable& table, CreateQueues* create, AcquireCountedQueue* acquire) {
  replace_slot(table, slot::queue_create, create);
  replace_slot(table, slot::counted_queue_acquire, acquire);
}

}  // namespace tuner::tracer::hsa
