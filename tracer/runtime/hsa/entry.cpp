// ROCm's runtime loads the library that HSA_TOOLS_LIB names, and hands it the tables through which
// every call goes.
#include <unistd.h>

#include <bit>
#include <cstdio>
#include <cstring>
#include <utility>

#include "tracer/runtime/hsa/queue_tracer.hpp"

namespace tuner::tracer::hsa {
namespace {

/// A table's minor version is its size. A newer runtime appends entries that our header lacks.
CoreApiTable copy_of(const CoreApiTable& table) {
  CoreApiTable copy{};
  std::memcpy(&copy, &table, std::min<std::size_t>(sizeof(copy), table.version.minor_id));
  return copy;
}

struct Tool {
  Tool(const HsaApiTable& table, const char* socket)
      : api{copy_of(*table.core_), read_extensions(*table.amd_ext_)},
        tracer(api, executables, socket) {}

  Api api;
  Executables executables{api};
  QueueTracer tracer;
  pid_t process = getpid();
};

Tool* tool = nullptr;  // Never destroyed: the runtime calls back until the very end.

/// Runs `note` if the call succeeded. Our errors must not reach the runtime or fail the call.
hsa_status_t after(hsa_status_t status, const std::function<void()>& note) {
  try {
    if (status == HSA_STATUS_SUCCESS) note();
  } catch (const std::exception& error) {
    tool->tracer.notice(std::string("a code object runs untraced: ") + error.what());
  }
  return status;
}

void watch_code_objects(CoreApiTable& table) {
  using Reader = hsa_code_object_reader_t;
  table.hsa_code_object_reader_create_from_memory_fn = [](const void* bytes, std::size_t size,
                                                          Reader* reader) {
    return after(
        tool->api.core.hsa_code_object_reader_create_from_memory_fn(bytes, size, reader), [&] {
          tool->executables.note_reader(*reader, Bytes(static_cast<const char*>(bytes), size));
        });
  };
  table.hsa_code_object_reader_create_from_file_fn = [](hsa_file_t file, Reader* reader) {
    return after(tool->api.core.hsa_code_object_reader_create_from_file_fn(file, reader), [&] {
      tool->executables.note_reader(*reader, read_file("/proc/self/fd/" + std::to_string(file)));
    });
  };
  table.hsa_code_object_reader_destroy_fn = [](Reader reader) {
    tool->executables.forget_reader(reader);
    return tool->api.core.hsa_code_object_reader_destroy_fn(reader);
  };
  table.hsa_executable_load_agent_code_object_fn =
      [](hsa_executable_t executable, hsa_agent_t agent, Reader reader, const char* options,
         hsa_loaded_code_object_t* loaded) {
        return after(tool->api.core.hsa_executable_load_agent_code_object_fn(
                         executable, agent, reader, options, loaded),
                     [&] { tool->executables.note_load(executable, agent, reader); });
      };
  table.hsa_executable_freeze_fn = [](hsa_executable_t executable, const char* options) {
    return after(tool->api.core.hsa_executable_freeze_fn(executable, options),
                 [&] { tool->executables.note_frozen(executable); });
  };
  table.hsa_executable_destroy_fn = [](hsa_executable_t executable) {
    tool->executables.forget(executable);
    return tool->api.core.hsa_executable_destroy_fn(executable);
  };
}

/// The agent's handle is passed as the handler's user data.
void on_packets(const void* packets, std::uint64_t count, std::uint64_t /*index*/, void* agent,
                hsa_amd_queue_intercept_packet_writer write) {
  tool->tracer.submit(std::bit_cast<hsa_agent_t>(agent),
                      {static_cast<const hsa_kernel_dispatch_packet_t*>(packets), count}, write);
}

hsa_status_t create_queue(hsa_agent_t agent, std::uint32_t size, hsa_queue_type32_t type,
                          void (*on_error)(hsa_status_t, hsa_queue_t*, void*), void* data,
                          std::uint32_t private_bytes, std::uint32_t shared_bytes,
                          hsa_queue_t** queue) {
  const Api& api = tool->api;
  if (api.amd.hsa_amd_queue_intercept_create_fn(agent, size, type, on_error, data, private_bytes,
                                                shared_bytes, queue) != HSA_STATUS_SUCCESS) {
    tool->tracer.notice("a queue runs untraced, since the runtime will not intercept it");
    return api.core.hsa_queue_create_fn(agent, size, type, on_error, data, private_bytes,
                                        shared_bytes, queue);
  }
  return api.amd.hsa_amd_queue_intercept_register_fn(*queue, on_packets,
                                                     std::bit_cast<void*>(agent));
}

/// Creates an intercepted queue, or returns null if the runtime refuses, as it may for the priority
/// or CU mask. The queue's ring buffer is in host memory, whatever the descriptor asks for.
hsa_queue_t* intercepted_like(hsa_agent_t agent, const QueueDescriptor& wanted) {
  const Api& api = tool->api;
  constexpr std::uint32_t default_shared_bytes = ~0U;
  hsa_queue_t* queue = nullptr;
  try {
    TUNER_HSA(api.amd, hsa_amd_queue_intercept_create, agent,
              wanted.queue_size_bytes / sizeof(hsa_kernel_dispatch_packet_t), wanted.type,
              wanted.callback, wanted.callback_data, wanted.private_segment_size,
              default_shared_bytes, &queue);
    TUNER_HSA(api.amd, hsa_amd_queue_intercept_register, queue, on_packets,
              std::bit_cast<void*>(agent));
    if (wanted.priority != HSA_AMD_QUEUE_PRIORITY_NORMAL) {
      TUNER_HSA(api.amd, hsa_amd_queue_set_priority, queue, wanted.priority);
    }
    if (wanted.cu_mask_count != 0) {
      TUNER_HSA(api.amd, hsa_amd_queue_cu_set_mask, queue, wanted.cu_mask_count, wanted.cu_mask);
    }
    return queue;
  } catch (const std::runtime_error& error) {
    if (queue != nullptr) api.core.hsa_queue_destroy_fn(queue);
    tool->tracer.notice(std::string("a queue runs untraced: ") + error.what());
    return nullptr;
  }
}

/// The runtime creates the queues first, so that it validates the descriptors and sets the status.
/// It cannot intercept an existing queue, so each compute queue is then replaced with a new one.
hsa_status_t create_queues(hsa_agent_t agent, QueueDescriptor* descriptors, std::uint32_t count) {
  const Api& api = tool->api;
  const hsa_status_t status = api.amd.hsa_amd_queue_create_fn(agent, descriptors, count);
  // On these two errors, the runtime may have returned before it wrote any queue's handle.
  if (status == HSA_STATUS_ERROR_NOT_INITIALIZED || status == HSA_STATUS_ERROR_INVALID_AGENT ||
      descriptors == nullptr) {
    return status;
  }
  for (QueueDescriptor& each : std::span(descriptors, count)) {
    if (each.version != QueueDescriptor::known_version) {
      tool->tracer.notice("a queue runs untraced, since its descriptor has an unknown version");
      break;  // The descriptor's size is unknown too, so later ones cannot be found.
    }
    if (each.engine_type != QueueDescriptor::compute_engine || each.queue == nullptr) continue;
    if (hsa_queue_t* intercepted = intercepted_like(agent, each)) {
      api.core.hsa_queue_destroy_fn(std::exchange(each.queue, intercepted));
    }
  }
  return status;
}

hsa_status_t acquire_counted_queue(hsa_agent_t agent, hsa_queue_type_t type,
                                   hsa_amd_queue_priority_t priority, QueueErrorHandler on_error,
                                   void* data, std::uint64_t flags, hsa_queue_t** queue) {
  tool->tracer.notice("a queue runs untraced, since it comes from the runtime's shared pool");
  return tool->api.amd.hsa_amd_counted_queue_acquire_fn(agent, type, priority, on_error, data,
                                                        flags, queue);
}

/// A forked child inherits the exit handler, but not the threads.
void finish() {
  if (tool != nullptr && tool->process == getpid()) tool->tracer.finish();
}

}  // namespace
}  // namespace tuner::tracer::hsa

// NOLINTBEGIN(readability-identifier-naming): the runtime looks for these names.
extern "C" [[gnu::visibility("default")]] bool OnLoad(HsaApiTable* table, std::uint64_t /*version*/,
                                                      std::uint64_t /*failed_tools*/,
                                                      const char* const* /*their_names*/) {
  namespace hsa = tuner::tracer::hsa;
  const char* socket = std::getenv(tuner::tracer::protocol::socket_variable);
  if (socket == nullptr) return false;
  try {
    hsa::tool = new hsa::Tool(*table, socket);
  } catch (const std::exception& error) {
    static_cast<void>(
        std::fprintf(stderr, "tuner: this process runs untraced: %s\n", error.what()));
    return false;
  }
  hsa::watch_code_objects(*table->core_);
  table->core_->hsa_queue_create_fn = hsa::create_queue;
  hsa::replace_queue_makers(*table->amd_ext_, hsa::create_queues, hsa::acquire_counted_queue);
  return std::atexit(hsa::finish) == 0;
}

extern "C" [[gnu::visibility("default")]] void OnUnload() { tuner::tracer::hsa::finish(); }
// NOLINTEND(readability-identifier-naming)
