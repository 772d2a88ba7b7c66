// The ELF file that holds NVIDIA machine code.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platform/files.hpp"
#include "tracer/elf/elf.hpp"
#include "tracer/nvidia/binary/code_pointers.hpp"
#include "tracer/nvidia/binary/kernel.hpp"

namespace tuner::tracer::nvidia {

/// Describes how a kernel's code moved.
struct Relocation {
  /// Maps an old offset in the kernel's section to the new offset.
  std::function<std::uint64_t(CodePointer::Kind, std::uint64_t)> new_offset;
  bool has_function_table = false;
};

class Cubin {
 public:
  /// Throws InputError if the bytes are no cubin, or are damaged.
  explicit Cubin(Bytes bytes);

  const Bytes& bytes() const { return elf_.bytes(); }
  const Elf& elf() const { return elf_; }

  /// 90 for both sm_90 and sm_90a.
  std::uint32_t sm_version() const;

  const std::vector<Kernel>& kernels() const { return kernels_; }
  const Kernel* find_kernel(std::string_view name) const;
  std::string_view code(const Kernel& kernel) const { return elf_.contents(kernel.section); }

  /// Describes a reference to the kernel's code that `with_code` cannot update, if there is one.
  std::optional<std::string> immovable_reference(const Kernel& kernel) const;

  /// The offsets of the instructions that the kernel's attributes refer to.
  std::vector<std::uint64_t> attribute_offsets(const Kernel& kernel) const;

  /// Before sm_90, the header of a kernel's section repeats its register count.
  std::optional<std::uint32_t> register_count_in_header(const Kernel& kernel) const;

  /// Returns a copy that is fit only for decoding, not for running.
  Bytes with_register_counts_at_most(std::uint32_t limit) const;

  /// Returns a copy with the kernel's code replaced by `code`, which is longer by a multiple of 128
  /// bytes. Every CodePointer is updated, and the register count is taken from `kernel`. Debug
  /// tables and Mercury sections keep their old offsets.
  Bytes with_code(const Kernel& kernel, std::string_view code, const Relocation& moved) const;

 private:
  Elf elf_;
  std::vector<Kernel> kernels_;
};

}  // namespace tuner::tracer::nvidia
