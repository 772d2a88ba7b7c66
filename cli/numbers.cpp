#include "cli/numbers.hpp"

#include <charconv>
#include <cmath>
#include <cstdint>
#include <limits>

#include "platform/text.hpp"

namespace tuner::cli {
namespace {

std::string_view without_plus(std::string_view text) {
  text = trim(text);
  return text.substr(text.starts_with('+') ? 1 : 0);
}

}  // namespace

std::string read_whole_number(std::string& text, bool is_signed) {
  std::string_view digits = without_plus(text);
  const bool is_negative = is_signed && digits.starts_with('-');
  if (is_negative) digits.remove_prefix(1);
  const bool is_hexadecimal = lower_case(digits).starts_with("0x");
  if (is_hexadecimal) digits.remove_prefix(2);
  std::uint64_t value = 0;
  const auto [end, error] =
      std::from_chars(digits.begin(), digits.end(), value, is_hexadecimal ? 16 : 10);
  if (error == std::errc::result_out_of_range ||
      (is_signed && value > std::numeric_limits<std::int64_t>::max())) {
    return clip(text, 40) + " is too large";
  }
  if (error != std::errc() || end != digits.end()) {
    return "'" + clip(text, 40) + "' is no whole number" + (is_signed ? "" : " from 0 up");
  }
  text = (is_negative ? "-" : "") + std::to_string(value);
  return "";
}

std::string check_real_number(const std::string& text) {
  const std::string_view digits = without_plus(text);
  double value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (error == std::errc() && end == digits.end() && std::isfinite(value)) return "";
  return "'" + clip(text, 40) + "' is no number";
}

}  // namespace tuner::cli
