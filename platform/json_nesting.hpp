#pragma once

#include <string_view>

namespace tuner {

/// Whether JSON text has no more than `deepest` arrays and objects open at once. nlohmann_json can
/// limit the depth only through a callback, with which it takes quadratic time on an array of
/// objects.
bool nests_within(std::string_view text, int deepest);

}  // namespace tuner
