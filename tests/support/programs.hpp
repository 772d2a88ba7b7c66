#pragma once

#include <string>
#include <vector>

#include "platform/files.hpp"

namespace tuner::test {

/// For Hopper, through the same cache as candidates. It may include jumps.cu, blend.cu and
/// quantize.cu.
Path build_program(const std::string& source, std::vector<std::string> arguments = {},
                   const std::vector<std::string>& search_arguments = {});

}  // namespace tuner::test
