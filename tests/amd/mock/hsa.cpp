#include "tests/amd/mock/hsa.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <deque>
#include <iostream>
#include <span>

#include "platform/files.hpp"
#include "tracer/runtime/hsa/extensions.hpp"

namespace tuner::test::mock {
namespace {

constexpr hsa_status_t success = HSA_STATUS_SUCCESS;

using Signal = std::atomic<hsa_signal_value_t>;

struct Executable {
  std::map<std::string, std::uint64_t> descriptors;
  bool is_frozen = false;
};

struct Queue {
  std::deque<std::function<bool()>> work;
  hsa_amd_queue_intercept_handler interceptor = nullptr;
  void* interceptor_data = nullptr;
};

Queue& queue() {
  static Queue only;
  return only;
}

/// A handle is its object's address.
template <class Object>
Object& behind(auto handle) {
  return *std::bit_cast<Object*>(handle.handle);
}

hsa_status_t answer(void* to, const auto& value) {
  std::ranges::copy(std::as_bytes(std::span(&value, 1)), static_cast<std::byte*>(to));
  return success;
}

hsa_status_t answer_text(void* to, std::string_view text) {
  std::array<char, 64> padded{};
  text.copy(padded.data(), padded.size() - 1);
  return answer(to, padded);
}

void run_packet(const hsa_kernel_dispatch_packet_t& packet) {
  if ((packet.header & 0xff) == HSA_PACKET_TYPE_KERNEL_DISPATCH) {
    const std::array<std::uint32_t, 3> block{packet.workgroup_size_x, packet.workgroup_size_y,
                                             packet.workgroup_size_z};
    device().run({packet.kernel_object,
                  std::bit_cast<std::uint64_t>(packet.kernarg_address),
                  {{packet.grid_size_x / block[0], packet.grid_size_y / block[1],
                    packet.grid_size_z / block[2]},
                   block},
                  packet.group_segment_size});
  }
  if (packet.completion_signal.handle != 0) --behind<Signal>(packet.completion_signal);
}

void write_packets(const void* packets, std::uint64_t count) {
  for (const auto& packet :
       std::span(static_cast<const hsa_kernel_dispatch_packet_t*>(packets), count)) {
    enqueue([packet] {
      run_packet(packet);
      return true;
    });
  }
}

void offer_loader(CoreApiTable& core) {
  core.hsa_code_object_reader_create_from_memory_fn = [](const void* bytes, std::size_t size,
                                                         auto* reader) {
    return answer(reader, new std::string_view(static_cast<const char*>(bytes), size));
  };
  core.hsa_code_object_reader_destroy_fn = [](auto reader) {
    delete &behind<std::string_view>(reader);
    return success;
  };
  core.hsa_executable_create_alt_fn = [](auto, auto, auto, auto* made) {
    return answer(made, new Executable);
  };
  core.hsa_executable_load_agent_code_object_fn = [](auto executable, auto, auto reader, auto,
                                                     auto) {
    const amd::CodeObject object{Bytes(behind<std::string_view>(reader))};
    if (object.target() != &device().target) return HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS;
    const std::uint64_t base = device().memory.load(object);
    for (const amd::Kernel& kernel : object.kernels()) {
      behind<Executable>(executable).descriptors[kernel.name + ".kd"] =
          base + kernel.descriptor_address;
    }
    return success;
  };
  core.hsa_executable_freeze_fn = [](auto executable, auto) {
    behind<Executable>(executable).is_frozen = true;
    return success;
  };
  core.hsa_executable_get_symbol_by_name_fn = [](auto executable, const char* name, auto,
                                                 auto* symbol) {
    const auto& [descriptors, is_frozen] = behind<Executable>(executable);
    if (!descriptors.contains(name)) return HSA_STATUS_ERROR_INVALID_SYMBOL_NAME;
    return answer(symbol, is_frozen ? descriptors.at(name) : 0);
  };
  core.hsa_executable_symbol_get_info_fn = [](auto symbol, auto attribute, void* value) {
    return attribute == HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT
               ? answer(value, symbol.handle)
               : HSA_STATUS_ERROR_INVALID_ARGUMENT;
  };
}

void offer_memory(CoreApiTable& core, AmdExtTable& extension) {
  core.hsa_agent_iterate_regions_fn = [](auto, auto visit, void* data) { return visit({1}, data); };
  core.hsa_region_get_info_fn = [](auto, auto attribute, void* value) {
    if (attribute == HSA_REGION_INFO_SEGMENT) return answer(value, HSA_REGION_SEGMENT_GLOBAL);
    if (attribute == HSA_REGION_INFO_ALLOC_MAX_SIZE) return answer(value, std::size_t{64} << 20);
    return attribute == HSA_REGION_INFO_GLOBAL_FLAGS
               ? answer(value, HSA_REGION_GLOBAL_FLAG_COARSE_GRAINED)
               : HSA_STATUS_ERROR_INVALID_ARGUMENT;
  };
  core.hsa_memory_allocate_fn = [](auto, std::size_t bytes, void** memory) {
    return answer(static_cast<void*>(memory), device().memory.allocate(bytes));
  };
  core.hsa_memory_free_fn = [](void* memory) {
    device().memory.release(std::bit_cast<std::uint64_t>(memory));
    return success;
  };
  core.hsa_memory_copy_fn = [](void* to, const void* from, std::size_t bytes) {
    std::memcpy(to, device().memory.reach(std::bit_cast<std::uint64_t>(from), bytes), bytes);
    return success;
  };
  extension.hsa_amd_memory_fill_fn = [](void* to, std::uint32_t value, std::size_t words) {
    device().memory.reach(std::bit_cast<std::uint64_t>(to), 4 * words);
    std::fill_n(static_cast<std::uint32_t*>(to), words, value);
    return success;
  };
}

void offer_queues(CoreApiTable& core, AmdExtTable& extension) {
  core.hsa_agent_get_info_fn = [](auto, auto attribute, void* value) {
    switch (static_cast<int>(attribute)) {
      case HSA_AGENT_INFO_NAME:
        return answer_text(value, device().target.name);
      case HSA_AMD_AGENT_INFO_PRODUCT_NAME:
        return answer_text(value, gpu_name);
      case HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT:
        return answer(value, amd::Device::units * (device().target.generation == 9 ? 1 : 2));
      default:
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    }
  };
  core.hsa_signal_create_fn = [](hsa_signal_value_t value, auto, auto, auto* signal) {
    return answer(signal, new Signal(value));
  };
  core.hsa_signal_load_scacquire_fn = [](auto signal) { return behind<Signal>(signal).load(); };
  core.hsa_signal_destroy_fn = [](auto signal) {
    delete &behind<Signal>(signal);
    return success;
  };
  core.hsa_queue_create_fn = [](auto, auto, auto, auto, auto, auto, auto, auto) { return success; };
  core.hsa_queue_destroy_fn = [](auto) { return success; };
  extension.hsa_amd_queue_intercept_create_fn = core.hsa_queue_create_fn;
  extension.hsa_amd_queue_intercept_register_fn = [](auto, auto handler, void* data) {
    queue().interceptor = handler;
    queue().interceptor_data = data;
    return success;
  };
}

/// The extension table of a ROCm that has `hsa_amd_queue_create`. Slots count from 1.
struct NewerTable {
  explicit NewerTable(const AmdExtTable& older) {
    slot(25) = reinterpret_cast<void*>(older.hsa_amd_memory_fill_fn);
    slot(38) = reinterpret_cast<void*>(older.hsa_amd_queue_intercept_create_fn);
    slot(39) = reinterpret_cast<void*>(older.hsa_amd_queue_intercept_register_fn);
    tracer::hsa::CreateQueues* create = [](auto, auto* descriptors, auto) {
      static hsa_queue_t made;
      descriptors->queue = &made;
      return success;
    };
    slot(87) = reinterpret_cast<void*>(create);
  }

  void*& slot(std::size_t number) { return slots.at(number - 1); }

  void create_queue() {
    tracer::hsa::QueueDescriptor descriptor{};
    descriptor.version = 1;
    descriptor.queue_size_bytes = 4096 * sizeof(hsa_kernel_dispatch_packet_t);
    descriptor.priority = HSA_AMD_QUEUE_PRIORITY_NORMAL;
    reinterpret_cast<tracer::hsa::CreateQueues*>(slot(87))({1}, &descriptor, 1);
  }

  ApiTableVersion version{2, sizeof(NewerTable), 0, 0};
  std::array<void*, 90> slots{};
};

Path own_folder() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&write_packets), &library);
  return Path(library.dli_fname).parent_path();
}

void load_tool(HsaApiTable& tables) {
  const char* path = std::getenv("HSA_TOOLS_LIB");
  // NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): that is what the variable is for.
  void* tool = path != nullptr ? dlopen(path, RTLD_LAZY) : nullptr;
  if (tool == nullptr) return;
  using OnLoad = bool(HsaApiTable*, std::uint64_t, std::uint64_t, const char* const*);
  reinterpret_cast<OnLoad*>(dlsym(tool, "OnLoad"))(&tables, tables.version.major_id, 0, nullptr);
}

}  // namespace

amd::Device& device() {
  // Never destroyed: a tool's threads use it while the program exits.
  static auto* const only = new amd::Device(*amd::find_target(read_file(own_folder() / "target")));
  return *only;
}

const CoreApiTable& hsa() {
  static const auto* const tables = [] {
    auto* all = new HsaApiTableContainer();
    offer_loader(all->core);
    offer_memory(all->core, all->amd_ext);
    offer_queues(all->core, all->amd_ext);
    if (exists(own_folder() / "newer")) {
      auto* newer = new NewerTable(all->amd_ext);
      all->root.amd_ext_ = reinterpret_cast<AmdExtTable*>(newer);
      load_tool(all->root);
      newer->create_queue();
      return all;
    }
    load_tool(all->root);
    hsa_queue_t* made = nullptr;
    all->core.hsa_queue_create_fn({1}, 4096, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr, ~0U, ~0U,
                                  &made);
    return all;
  }();
  return tables->core;
}

void submit(const hsa_kernel_dispatch_packet_t& packet) {
  if (queue().interceptor == nullptr) {
    write_packets(&packet, 1);
  } else {
    queue().interceptor(&packet, 1, 0, queue().interceptor_data, write_packets);
  }
}

void enqueue(std::function<bool()> work) { queue().work.push_back(std::move(work)); }

bool make_progress() {
  auto& work = queue().work;
  try {
    while (!work.empty() && work.front()()) work.pop_front();
  } catch (const amd::Fault& fault) {
    // ROCm too ends the process.
    std::cerr << "Memory access fault by GPU: " << fault.what() << '\n';
    std::abort();
  }
  return work.empty();
}

}  // namespace tuner::test::mock
