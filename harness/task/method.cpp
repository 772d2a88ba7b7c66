#include "harness/task/method.hpp"

#include <fmt/format.h>

#include <span>

#include "harness/yaml/setting.hpp"
#include "platform/json.hpp"

namespace tuner::harness {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rise, by, along)

// NOLINTBEGIN(misc-use-internal-linkage): the library finds these by their arguments.
void to_json(Json& json, const Spread& value) {
  TUNER_WRITE(uniform, offset, scale);
  if (value.rise) json["rise"] = *value.rise;
  if (!value.correlated_with.empty()) TUNER_WRITE(correlated_with);
}

void from_json(const Json& json, Spread& value) {
  TUNER_READ(uniform, offset, scale);
  TUNER_READ_IF_THERE(rise, correlated_with);
}

void to_json(Json& json, const Distribution& value) {
  TUNER_WRITE(name, usual, by_tensor);
  if (value.source != InputSource::spread) TUNER_WRITE(source);
}

void from_json(const Json& json, Distribution& value) {
  TUNER_READ(name, usual, by_tensor);
  TUNER_READ_IF_THERE(source);
}
// NOLINTEND(misc-use-internal-linkage)

TUNER_JSON(Method, distributions, reference_error_factor, l2, load)

namespace {

constexpr std::size_t most_distributions = 16;

Spread read_spread(const Setting& setting) {
  const auto mean = setting.find("mean");
  const auto deviation = setting.find("deviation");
  if (!setting.find("from") && !setting.find("to")) {
    return {false, mean ? mean->number() : 0, deviation ? deviation->number_from_zero() : 1};
  }
  if (mean || deviation) setting.fail("give either mean and deviation, or from and to");
  const double from = setting.at("from").number();
  const double to = setting.at("to").number();
  if (to < from) setting.fail("from must not be above to");
  return {true, from, to - from};
}

Rise read_rise(const Setting& setting, const Shape& shape) {
  setting.allow_only({"by", "along"});
  std::vector<std::string> sizes;
  sizes.reserve(shape.by_name.size());
  for (const auto& [name, size] : shape.by_name) sizes.push_back(name);
  Rise rise{setting.at("by").number()};
  for (const Setting& item : setting.at("along").items()) rise.along.push_back(item.one_of(sizes));
  if (rise.along.empty()) setting.fail("name the dimension that the values rise along");
  return rise;
}

Distribution read_distribution(const Setting& setting, const Shape& shape) {
  Distribution distribution{setting.identifier()};
  if (setting.is_empty()) return distribution;
  setting.allow_only({"mean", "deviation", "from", "to", "inputs", "max_regression_percent"});
  if (const auto limit = setting.find("max_regression_percent")) {
    distribution.max_regression_percent = limit->number_from_zero();
  }
  distribution.usual = read_spread(setting);
  if (const auto inputs = setting.find("inputs")) {
    for (const Setting& input : inputs->entries()) {
      input.allow_only({"mean", "deviation", "from", "to", "rise", "correlated_with"});
      Spread& spread = distribution.by_tensor[input.key()] = read_spread(input);
      if (const auto rise = input.find("rise")) spread.rise = read_rise(*rise, shape);
      if (const auto other = input.find("correlated_with")) {
        spread.correlated_with = other->text();
        const auto entry = inputs->find(spread.correlated_with);
        if (entry && entry->find("correlated_with")) {
          other->fail("name an input that has no `correlated_with` of its own");
        }
      }
    }
  }
  return distribution;
}

std::string describe(const Spread& spread) {
  std::string text =
      spread.uniform
          ? fmt::format("uniform from {} to {}", spread.offset, spread.offset + spread.scale)
          : fmt::format("mean {}, deviation {}", spread.offset, spread.scale);
  if (!spread.correlated_with.empty()) {
    text += ", from the random numbers of " + spread.correlated_with;
  }
  if (!spread.rise) return text;
  return text + fmt::format(", rising by {} along the first of [{}]", spread.rise->by,
                            fmt::join(spread.rise->along, ", "));
}

std::string describe_usual(const Distribution& distribution) {
  if (distribution.source == InputSource::spread) return describe(distribution.usual);
  return distribution.source == InputSource::generator
             ? "from the file, with new values in its weights each time"
             : "the same, with random signs on each input that has no negative value";
}

}  // namespace

Method read_method(const Setting& task, const Shape& any_shape) {
  Method method;
  if (const auto all = task.find("distributions")) {
    method.distributions.clear();
    for (const Setting& each : all->entries()) {
      method.distributions.push_back(read_distribution(each, any_shape));
    }
    if (method.distributions.empty() || method.distributions.size() > most_distributions) {
      all->fail(fmt::format("list 1 to {} distributions", most_distributions));
    }
  }
  if (const auto factor = task.find("reference_error_factor")) {
    method.reference_error_factor = factor->number_from_zero();
    if (method.reference_error_factor > 0 && method.reference_error_factor < 1) {
      factor->fail("below 1, the reference itself would fail; 0 turns it off");
    }
  }
  if (const auto timing = task.find("timing")) {
    timing->allow_only({"l2", "load"});
    if (const auto l2 = timing->find("l2")) method.l2 = l2->named<CacheState>();
    if (const auto load = timing->find("load")) method.load = load->named<Load>();
  }
  return method;
}

std::string describe(const Method& method) {
  std::string text = fmt::format(
      "reference_error_factor: {}\ntiming: {} L2, {}\ndistributions, of which the first is "
      "timed:\n",
      method.reference_error_factor, name_of(method.l2), name_of(method.load));
  for (const Distribution& distribution : method.distributions) {
    text += fmt::format("  {}: {}", distribution.name, describe_usual(distribution));
    for (const auto& [tensor, spread] : distribution.by_tensor) {
      text += fmt::format("; for {}, {}", tensor, describe(spread));
    }
    text += '\n';
  }
  return text;
}

std::string describe_regression_limits(const Method& method) {
  std::vector<std::string> limits;
  for (const Distribution& each : std::span(method.distributions).subspan(1)) {
    limits.push_back(fmt::format("{}% on {}", each.max_regression_percent, each.name));
  }
  if (limits.empty()) return "";
  return fmt::format(
      "A winner is timed on the others too, and may be slower than the seed by at most {}.\n",
      fmt::join(limits, ", "));
}

}  // namespace tuner::harness
