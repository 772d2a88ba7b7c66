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
  /// Without separate compilation, nvcc makes every variable local.
  bool local_binding = false;

  bool operator==(const DataSymbol&) const = default;
};

/// The variables that the kernel may reach: every constant, and every global but those that nothing
/// or only the code of other kernels refers to.
///
/// The compiler's own read-only data is left out, since any copy of it will do. No flag marks it,
/// so it is told by names that C++ reserves: `$str`, `__cudart_i2opi_f`, `_ZTV5Shape`.
std::vector<DataSymbol> data_symbols(const Cubin& cubin, const Kernel& kernel);

/// A copy in which all that referred to the named globals holds the given addresses, and is no
/// longer relocated. On older targets that changes instructions. Throws InputError for a name that
/// is no global's, and for a relocation whose type is not known.
Bytes with_globals_at(const Cubin& cubin, const std::map<std::string, std::uint64_t>& addresses);

}  // namespace tuner::tracer::nvidia
