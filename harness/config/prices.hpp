// Reads a model's prices from an agent file or a flag. A price of zero is rejected, since it would
// defeat a dollar budget.
#pragma once

#include "agent/models/model.hpp"
#include "harness/yaml/setting.hpp"

namespace tuner::harness {

agent::Prices read_prices(const Setting& setting);

/// Parses text such as "input=3,output=15,cache_read=0.3". Throws InputError.
agent::Prices parse_prices(const std::string& text);

}  // namespace tuner::harness
