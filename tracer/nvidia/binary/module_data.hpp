// A second copy of a module has variables of its own, freshly initialised. To compute what the
// original would, it must use the original's global variables and a copy of its constants.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tracer/nvidia/binary/cubin.hpp"

namespace tuner::tracer::nvidia {

struct DataSymbol {
  /// `global` is both `__device__` and `__managed__`.
  enum class Space : std::uint8_t { global, constant };

  std::string name;
  Space space = Space::global;
  std::uint64_t bytes = 0;

  bool operator==(const DataSymbol&) const = default;
};

/// Returns the variables that the kernel may access: every constant, and every global except those
/// that are unreferenced or referenced only by other kernels.
///
/// The compiler's own read-only data is left out, since any copy of it will do. No flag marks it,
/// so it is recognised by reserved names such as `$str`, `__cudart_i2opi_f` and `_ZTV5Shape`.
std::vector<DataSymbol> data_symbols(const Cubin& cubin, const Kernel& kernel);

/// Returns a copy in which every relocation against the named globals is resolved to the given
/// address and removed. On older targets this changes instructions. Throws InputError for a name
/// that is not a global variable, and for an unknown relocation type.
Bytes with_globals_at(const Cubin& cubin, const std::map<std::string, std::uint64_t>& addresses);

}  // namespace tuner::tracer::nvidia
