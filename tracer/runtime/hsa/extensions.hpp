// The functions of AMD's extension table that the tracer uses. They are found by their slots, not
// through the header's struct: ROCm has inserted functions in the middle of the table, and the
// headers of a build may be older than the runtime. Slots and layouts are those of ROCr's
// hsa_api_trace.h and hsa_ext_amd.h.
#pragma once

#include <hsa/hsa_api_trace.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace tuner::tracer::hsa {

using QueueErrorHandler = void (*)(hsa_status_t, hsa_queue_t*, void*);

/// Mirrors `hsa_amd_queue_create_desc_t`, with the compute engine's member of its union.
struct QueueDescriptor {
  static constexpr std::uint16_t known_version = 1;
  static constexpr std::uint8_t compute_engine = 0;

  std::uint16_t version;
  std::uint16_t flags;  ///< Selects the memory that holds the queue's ring buffer.
  std::uint8_t engine_type;
  std::array<std::uint8_t, 3> reserved_header;
  std::uint32_t queue_size_bytes;
  hsa_amd_queue_priority_t priority;
  QueueErrorHandler callback;
  void* callback_data;
  hsa_queue_t* queue;
  const std::uint32_t* cu_mask;
  hsa_queue_type32_t type;
  std::uint32_t private_segment_size;
  std::uint32_t cu_mask_count;
  std::array<std::uint32_t, 3> reserved_compute;
  std::uint32_t traffic_class;
  std::array<std::uint8_t, 20> reserved;
};
static_assert(sizeof(QueueDescriptor) == 96);

using CreateQueues = hsa_status_t(hsa_agent_t, QueueDescriptor*, std::uint32_t);
using AcquireCountedQueue = hsa_status_t(hsa_agent_t, hsa_queue_type_t, hsa_amd_queue_priority_t,
                                         QueueErrorHandler, void*, std::uint64_t, hsa_queue_t**);

struct Extensions {
  decltype(AmdExtTable::hsa_amd_queue_cu_set_mask_fn) hsa_amd_queue_cu_set_mask_fn = nullptr;
  decltype(AmdExtTable::hsa_amd_memory_fill_fn) hsa_amd_memory_fill_fn = nullptr;
  decltype(AmdExtTable::hsa_amd_queue_intercept_create_fn) hsa_amd_queue_intercept_create_fn =
      nullptr;
  decltype(AmdExtTable::hsa_amd_queue_intercept_register_fn) hsa_amd_queue_intercept_register_fn =
      nullptr;
  decltype(AmdExtTable::hsa_amd_queue_set_priority_fn) hsa_amd_queue_set_priority_fn = nullptr;
  // These two are null if the runtime is too old to have them.
  AcquireCountedQueue* hsa_amd_counted_queue_acquire_fn = nullptr;
  CreateQueues* hsa_amd_queue_create_fn = nullptr;
};

/// Throws std::runtime_error if the table's layout is unknown.
Extensions read_extensions(AmdExtTable& table);

/// Replaces the runtime's functions that create queues, if its table has them.
void replace_queue_makers(AmdExtTable& table, CreateQueues* create, AcquireCountedQueue* acquire);

}  // namespace tuner::tracer::hsa
