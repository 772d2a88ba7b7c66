// AMD's loadable device binary, of code object version 4 or later. LLVM's user guide for AMDGPU
// describes it.
#pragma once

#include <array>

#include "tracer/amd/isa/target.hpp"
#include "tracer/elf/elf.hpp"

namespace tuner::tracer::amd {

/// The kernel descriptor, from which the hardware launches a kernel.
struct Descriptor {
  std::uint32_t shared_bytes;
  std::uint32_t private_bytes;
  std::uint32_t argument_bytes;
  std::uint32_t reserved_12;
  std::int64_t entry_offset;  ///< Relative to the descriptor's address.
  std::array<std::uint8_t, 20> reserved_24;
  std::uint32_t resources_3;
  std::uint32_t resources_1;
  std::uint32_t resources_2;
  std::uint16_t properties;
  std::uint16_t preload;
  std::uint32_t reserved_60;

  struct Field {
    std::uint32_t Descriptor::* word;
    std::uint32_t shift;
    std::uint32_t width;
  };
  std::uint32_t get(Field field) const {
    return this->*field.word >> field.shift & ((1U << field.width) - 1);
  }
  void set(Field field, std::uint32_t value) {
    this->*field.word ^= (get(field) ^ (value & ((1U << field.width) - 1))) << field.shift;
  }

  std::uint32_t lanes() const { return (properties & 1U << 10) != 0 ? 32 : 64; }
  /// The size of the prologue that loads the arguments. Firmware that preloads them skips it.
  std::uint32_t stub_bytes() const { return (preload & 0x7f) != 0 ? 256 : 0; }
  /// The count includes the AGPRs on targets with a unified register file.
  std::uint32_t allocated_vectors(const Target& target) const;
  std::uint32_t granted_vectors(const Target& target) const;
  std::uint32_t granted_scalars(const Target& target) const;

  bool operator==(const Descriptor&) const = default;
};
static_assert(sizeof(Descriptor) == 64);

namespace field {
// The first three fields hold a number of register granules, minus one.
constexpr Descriptor::Field vector_steps{&Descriptor::resources_1, 0, 6};
constexpr Descriptor::Field scalar_steps{&Descriptor::resources_1, 6, 4};        ///< Granules of 8.
constexpr Descriptor::Field accumulator_offset{&Descriptor::resources_3, 0, 6};  ///< Granules of 4.
constexpr Descriptor::Field spans_two_units{&Descriptor::resources_1, 29, 1};
constexpr Descriptor::Field has_private_segment{&Descriptor::resources_2, 0, 1};
constexpr Descriptor::Field user_scalars{&Descriptor::resources_2, 1, 5};
constexpr Descriptor::Field block_axes{&Descriptor::resources_2, 7, 3};  ///< One bit per axis.
constexpr Descriptor::Field has_block_info{&Descriptor::resources_2, 10, 1};
constexpr Descriptor::Field last_thread_axis{&Descriptor::resources_2, 11, 2};
}  // namespace field

struct Kernel {
  std::string name;
  std::uint64_t descriptor_address = 0;
  Descriptor descriptor{};
  std::uint64_t code_bytes = 0;  ///< 0 if no symbol gives the size.
  // The remaining fields come from the metadata note.
  std::uint32_t scalars = 0;
  std::uint32_t vectors = 0;
  std::optional<std::uint32_t> accumulators;
  std::vector<std::size_t> argument_bytes;  ///< The size of each explicit argument.

  std::uint64_t address() const {
    return descriptor_address + static_cast<std::uint64_t>(descriptor.entry_offset);
  }
};

bool is_code_object(std::string_view bytes);

class CodeObject {
 public:
  /// Throws InputError if `bytes` is not a code object, is older than version 4, or is damaged.
  explicit CodeObject(Bytes bytes);

  const Elf& elf() const { return elf_; }
  /// Returns null if probes do not support the target.
  const Target* target() const;
  /// Returns the target as the metadata names it, with any features: "gfx90a:xnack+".
  const std::string& target_id() const { return target_id_; }
  const std::vector<Kernel>& kernels() const { return kernels_; }
  const Kernel* find_kernel(std::string_view name) const;
  std::string_view code(const Kernel& kernel) const;

  /// Returns the address at which `with_code` will put the new code.
  std::uint64_t free_address() const;
  /// The new code goes into a segment of its own at the end, so that nothing else moves. `changed`
  /// is one of its kernels, with the descriptor and the register counts that the code needs.
  Bytes with_code(Kernel changed, std::string_view code) const;

 private:
  std::uint64_t file_offset(std::uint64_t address, std::uint64_t bytes) const;
  void read_metadata();

  Elf elf_;
  std::string target_id_;
  std::vector<Kernel> kernels_;
};

}  // namespace tuner::tracer::amd
