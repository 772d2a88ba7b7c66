#include "harness/config/prices.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "platform/errors.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

std::vector<std::string> price_names() { return {"input", "output", "cache_read", "cache_write"}; }

[[noreturn]] void refuse(const std::string& problem) {
  throw InputError(fmt::format(
      "--prices: {}. Write dollars for a million tokens, like input=3,output=15,cache_read=0.3",
      problem));
}

}  // namespace

agent::Prices read_prices(const Setting& setting) {
  setting.allow_only(price_names());
  const auto price = [&](const std::string& key) {
    return setting.find(key).value_or(setting.at("input")).positive_number();
  };
  return {price("input"), price("cache_read"), price("cache_write"),
          setting.at("output").positive_number()};
}

agent::Prices parse_prices(const std::string& text) {
  std::map<std::string, double> given;
  for (const std::string_view item : split(text, ",")) {
    const std::vector<std::string_view> sides = split(item, "=");
    if (sides.size() != 2) refuse(fmt::format("'{}' is not NAME=NUMBER", clip(item, 40)));
    const std::string name(trim(sides[0]));
    if (std::ranges::count(price_names(), name) == 0) {
      refuse(fmt::format("there is no price {}; {}", clip(name, 40), suggest(name, price_names())));
    }
    const std::string_view digits = trim(sides[1]);
    double price = 0;
    if (std::from_chars(digits.begin(), digits.end(), price).ptr != digits.end() ||
        !std::isfinite(price) || price <= 0) {
      refuse(name + " must be a number above zero");
    }
    if (!given.emplace(name, price).second) refuse(name + " is given twice");
  }
  if (!given.contains("input") || !given.contains("output")) refuse("input and output are needed");
  const double input = given["input"];
  given.insert({{"cache_read", input}, {"cache_write", input}});
  return {input, given["cache_read"], given["cache_write"], given["output"]};
}

}  // namespace tuner::harness
