#include <fmt/format.h>

#include <bit>

#include "tests/amd/interpreter/device.hpp"

namespace tuner::test::amd {

std::uint64_t Memory::allocate(std::uint64_t bytes) {
  constexpr std::uint64_t alignment = 256;
  std::vector<char> room(bytes + alignment, '\x5a');
  const auto start = std::bit_cast<std::uint64_t>(room.data());
  const std::uint64_t address = (start + alignment - 1) / alignment * alignment;
  room.resize(address - start + bytes);
  const std::scoped_lock lock(mutex_);
  allocations_[address] = std::move(room);
  return address;
}

void Memory::release(std::uint64_t address) {
  const std::scoped_lock lock(mutex_);
  allocations_.erase(address);
}

char* Memory::reach(std::uint64_t address, std::uint64_t bytes) const {
  const std::scoped_lock lock(mutex_);
  const auto found = allocations_.lower_bound(address);
  if (found == allocations_.end() ||
      address + bytes > std::bit_cast<std::uint64_t>(found->second.data()) + found->second.size()) {
    throw Fault(fmt::format("no memory lies at {:#x}", address));
  }
  return std::bit_cast<char*>(address);
}

std::uint64_t Memory::load(const CodeObject& object) {
  std::vector<Elf64_Phdr> segments = object.elf().segments();
  std::erase_if(segments, [](const Elf64_Phdr& segment) { return segment.p_type != PT_LOAD; });
  // The loader takes the last to be the highest.
  const std::uint64_t base = allocate(segments.back().p_vaddr + segments.back().p_memsz);
  for (const Elf64_Phdr& segment : segments) {
    char* place = reach(base + segment.p_vaddr, segment.p_memsz);
    std::fill_n(place, segment.p_memsz, 0);
    object.elf().bytes().copy(place, segment.p_filesz, segment.p_offset);
  }
  return base;
}

}  // namespace tuner::test::amd
