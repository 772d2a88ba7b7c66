#pragma once

#include <cstdint>
#include <string>

namespace tuner::tracer::nvidia {

struct Kernel {
  std::string name;
  std::uint32_t symbol = 0;
  std::uint32_t section = 0;
  std::uint32_t register_count = 0;
  /// From `__launch_bounds__` or a required block size; 0 if the binary states neither.
  std::uint32_t most_threads_per_block = 0;
};

}  // namespace tuner::tracer::nvidia
