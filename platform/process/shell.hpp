#pragma once

#include <string>
#include <string_view>

namespace tuner {

/// Quotes the text, if needed, so that a POSIX shell reads it unchanged as one word.
std::string shell_word(std::string_view text);

}  // namespace tuner
