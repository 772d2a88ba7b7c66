#include "agent/agent.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "platform/text.hpp"

namespace tuner::agent {

std::string describe(const KnobValues& knobs) {
  std::string text;
  for (const auto& [name, value] : knobs) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, value);
  }
  return text;
}

std::optional<std::string> set_knob(KnobValues& values, const std::vector<Knob>& knobs,
                                    const std::string& name, std::int64_t value) {
  const auto knob = std::ranges::find(knobs, name, &Knob::name);
  if (knob == knobs.end()) {
    std::vector<std::string> names;
    std::ranges::transform(knobs, std::back_inserter(names), &Knob::name);
    return fmt::format("there is no knob {}; {}", clip(name, 80), suggest(name, names));
  }
  if (std::ranges::count(knob->values, value) == 0) {
    return fmt::format("{} cannot be {}; choose from: {}", name, value,
                       fmt::join(knob->values, ", "));
  }
  values[name] = value;
  return std::nullopt;
}

}  // namespace tuner::agent
