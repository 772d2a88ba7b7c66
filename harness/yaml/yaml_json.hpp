#pragma once

#include "harness/yaml/yaml.hpp"
#include "platform/json.hpp"

namespace tuner::harness {

/// Converts with the types of YAML 1.2's core schema. Throws InputError for a value that JSON
/// cannot hold, and for one whose type is ambiguous, such as `no` or `0,7`.
Json yaml_as_json(const Path& file, const YamlNode& node);

}  // namespace tuner::harness
