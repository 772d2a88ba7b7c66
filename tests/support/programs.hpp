#pragma once

#include <string>
#include <vector>

#include "platform/files.hpp"

namespace tuner::test {

/// For Hopper, through the same cache as candidates. It may include jumps.cu and blend.cu.
Path build_program(const std::string& source, std::vector<std::string> arguments = {},
                   const std::vector<std::string>& search_arguments = {});

}  // namespace tuner::test
