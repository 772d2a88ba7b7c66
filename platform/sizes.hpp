#pragma once

#include <cstdint>
#include <string>

namespace tuner {

/// "512 B", "1.5 MiB".
std::string describe_bytes(std::uint64_t bytes);

}  // namespace tuner
