#include "tracer/runtime/hsa/executables.hpp"

namespace tuner::tracer::hsa {

void Executables::note_reader(hsa_code_object_reader_t reader, Bytes binary) {
  const std::scoped_lock lock(mutex_);
  readers_[reader.handle] = std::make_shared<const Bytes>(std::move(binary));
}

void Executables::forget_reader(hsa_code_object_reader_t reader) {
  const std::scoped_lock lock(mutex_);
  readers_.erase(reader.handle);
}

void Executables::note_load(hsa_executable_t executable, hsa_agent_t agent,
                            hsa_code_object_reader_t reader) {
  const std::scoped_lock lock(mutex_);
  const auto found = readers_.find(reader.handle);
  if (found != readers_.end()) loads_.emplace(executable.handle, Load{agent, found->second});
}

void Executables::note_frozen(hsa_executable_t executable) {
  const std::scoped_lock lock(mutex_);
  while (const auto entry = loads_.extract(executable.handle)) {
    const auto& [agent, binary] = entry.mapped();
    const amd::CodeObject object(*binary);
    const std::uint64_t hash = std::hash<Bytes>()(*binary);
    for (const amd::Kernel& kernel : object.kernels()) {
      // An HSA kernel object is the address of the kernel's descriptor.
      const std::uint64_t address = kernel_object(executable, agent, kernel.name);
      kernels_[address] = {
          kernel.name, binary, hash, kernel.descriptor.lanes(), address - kernel.descriptor_address,
          executable};
    }
  }
}

void Executables::forget(hsa_executable_t executable) {
  const std::scoped_lock lock(mutex_);
  loads_.erase(executable.handle);
  std::erase_if(kernels_, [&](const auto& entry) {
    return entry.second.executable.handle == executable.handle;
  });
}

std::optional<LoadedKernel> Executables::find(std::uint64_t kernel_object) const {
  const std::scoped_lock lock(mutex_);
  const auto found = kernels_.find(kernel_object);
  return found != kernels_.end() ? std::optional(found->second) : std::nullopt;
}

std::uint64_t Executables::kernel_object(hsa_executable_t executable, hsa_agent_t agent,
                                         const std::string& kernel) const {
  hsa_executable_symbol_t symbol{};
  TUNER_HSA(api_.core, hsa_executable_get_symbol_by_name, executable, (kernel + ".kd").c_str(),
            &agent, &symbol);
  std::uint64_t address = 0;
  TUNER_HSA(api_.core, hsa_executable_symbol_get_info, symbol,
            HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &address);
  return address;
}

std::uint64_t Executables::load_probed(Bytes binary, const std::string& kernel, hsa_agent_t agent) {
  // The reader refers to the bytes for as long as it lives.
  const auto kept = std::make_shared<const Bytes>(std::move(binary));
  hsa_code_object_reader_t reader{};
  TUNER_HSA(api_.core, hsa_code_object_reader_create_from_memory, kept->data(), kept->size(),
            &reader);
  {
    const std::scoped_lock lock(mutex_);
    readers_[reader.handle] = kept;
  }
  hsa_executable_t executable{};
  TUNER_HSA(api_.core, hsa_executable_create_alt, HSA_PROFILE_FULL,
            HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr, &executable);
  TUNER_HSA(api_.core, hsa_executable_load_agent_code_object, executable, agent, reader, nullptr,
            nullptr);
  TUNER_HSA(api_.core, hsa_executable_freeze, executable, nullptr);
  return kernel_object(executable, agent, kernel);
}

}  // namespace tuner::tracer::hsa
