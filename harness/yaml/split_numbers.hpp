// Inside [] and {}, YAML ends a value at any comma, also at one that was meant as part of a number.
#pragma once

#include "harness/yaml/yaml.hpp"

namespace tuner::harness {

/// Throws InputError for `[512, 1,024]`, but not for `[1,2,4]` or `[64,128]`.
void reject_split_items(const Path& file, const YamlNode& list);

/// Throws InputError for `{top_p: 0,7}`, where the rest of the number is a key with no value.
void reject_split_entry(const Path& file, const YamlNode& before, const YamlNode& entry);

/// Throws InputError for `[1,5]` and `[1,5, 2]`, in a list whose numbers may have decimals.
void reject_decimal_commas(const Path& file, const YamlNode& list);

}  // namespace tuner::harness
