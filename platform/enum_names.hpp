// Enumerations are stored and printed by name. Beside each, a function `names(Enum)` returns the
// names in the enumerators' order.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace tuner {

template <class Enum>
concept NamedEnum = std::is_enum_v<Enum> && requires(Enum value) { names(value); };

template <NamedEnum Enum>
std::string name_of(Enum value) {
  return names(value).at(static_cast<std::size_t>(value));
}

template <NamedEnum Enum>
std::optional<Enum> from_name(std::string_view name) {
  const auto all = names(Enum{});
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (all.at(index) == name) return static_cast<Enum>(index);
  }
  return std::nullopt;
}

}  // namespace tuner
