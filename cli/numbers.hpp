// CLI11 reads numbers as C does: 010 is 8, -1 is the largest unsigned number, and NaN is in every
// range.
#pragma once

#include <string>

namespace tuner::cli {

// These functions are CLI11 validators: they return an error message, or an empty string.

/// Rewrites a decimal or `0x` number as plain decimal.
std::string read_whole_number(std::string& text, bool is_signed);

std::string check_real_number(const std::string& text);

}  // namespace tuner::cli
