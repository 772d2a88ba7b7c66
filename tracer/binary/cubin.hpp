// The ELF file that holds NVIDIA machine code.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platform/files.hpp"
#include "tracer/binary/elf.hpp"

namespace tuner::tracer {

struct Kernel {
  std::string name;
  std::uint32_t symbol = 0;
  std::uint32_t section = 0;
  std::uint32_t register_count = 0;
};

/// Where the code's bytes went. All are offsets into the kernel's section, old to new.
struct Relocation {
  /// The instruction itself.
  std::function<std::uint64_t(std::uint64_t)> instruction;
  /// Where a jump to it lands, which is ahead of any probe in front of it.
  std::function<std::uint64_t(std::uint64_t)> landing;
};

class Cubin {
 public:
  /// Throws InputError if the bytes are no cubin, or are damaged.
  explicit Cubin(Bytes bytes);

  const Bytes& bytes() const { return elf_.bytes(); }

  /// 90 for both sm_90 and sm_90a.
  std::uint32_t sm_version() const;

  const std::vector<Kernel>& kernels() const { return kernels_; }
  const Kernel* find_kernel(std::string_view name) const;
  std::string_view code(const Kernel& kernel) const { return elf_.contents(kernel.section); }

  /// Names what refers to this kernel's code in a way that `with_code` cannot follow.
  std::optional<std::string> immovable_reference(const Kernel& kernel) const;

  /// The code offsets that the kernel's attributes hold.
  std::vector<std::uint64_t> attribute_offsets(const Kernel& kernel) const;

  /// A copy for the decoder, not for running.
  Bytes with_register_counts_at_most(std::uint32_t limit) const;

  /// A copy with the kernel's code replaced by `code`, which is longer by a multiple of 128 bytes.
  /// Attributes, symbols and relocations follow the code, and the register count becomes that of
  /// `kernel`. Debug tables keep their old offsets.
  Bytes with_code(const Kernel& kernel, std::string_view code, const Relocation& moved) const;

 private:
  Elf elf_;
  std::vector<Kernel> kernels_;
};

}  // namespace tuner::tracer
