#pragma once

#include <string_view>

#include "platform/files.hpp"

namespace tuner {

std::string to_base64(std::string_view bytes);

/// Throws InputError if the text is not valid base64.
Bytes from_base64(std::string_view text);

}  // namespace tuner
