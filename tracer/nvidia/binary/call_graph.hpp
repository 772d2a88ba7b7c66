// The functions that a kernel may call, as far as symbols and relocations tell.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "tracer/elf/elf.hpp"
#include "tracer/nvidia/binary/kernel.hpp"

namespace tuner::tracer::nvidia {

class CallGraph {
 public:
  struct Function {
    std::uint32_t symbol = 0;
    std::uint32_t section = 0;
  };

  explicit CallGraph(const Elf& elf);

  /// The offsets of the device functions that ptxas copied into the kernel's section.
  std::vector<std::uint64_t> functions_inside(const Kernel& kernel) const;

  /// The separately compiled functions that the kernel may call: its direct and transitive callees,
  /// and every function whose address is taken anywhere.
  std::vector<Function> functions_outside(const Kernel& kernel) const;

 private:
  // These all identify code by its section index.
  std::map<std::uint32_t, std::vector<std::uint64_t>> inner_offsets_;
  std::map<std::uint32_t, std::uint32_t> function_symbols_;
  std::map<std::uint32_t, std::set<std::uint32_t>> callees_;
  std::set<std::uint32_t> address_taken_;
};

}  // namespace tuner::tracer::nvidia
