#pragma once

#include <string>
#include <string_view>

namespace tuner {

/// So that a POSIX shell reads it as one word, unchanged. It is quoted only if it needs that.
std::string shell_word(std::string_view text);

}  // namespace tuner
