// A model's prices, from an agent file or a flag. A zero would void a budget of dollars, so it is
// refused.
#pragma once

#include "agent/models/model.hpp"
#include "harness/yaml/setting.hpp"

namespace tuner::harness {

agent::Prices read_prices(const Setting& setting);

/// From "input=3,output=15,cache_read=0.3". Throws InputError.
agent::Prices parse_prices(const std::string& text);

}  // namespace tuner::harness
