// How a task wants its candidates checked and timed.
#pragma once

#include <array>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <tuner/v1/values.hpp>
#include <vector>

namespace tuner::harness {

class Setting;

/// A trend along one dimension of a tensor, such as keys that score higher the later they come.
struct Rise {
  double by = 0;  ///< The increase per step along the dimension.
  /// Shape keys: first the dimension of the trend, then all dimensions nested inside it.
  std::vector<std::string> along{};
};

/// Values are `offset + scale * x`, where x is standard normal, or uniform from 0 to 1.
struct Spread {
  bool uniform = false;
  double offset = 0;
  double scale = 1;
  std::optional<Rise> rise{};
  /// Another input, whose values of x this one takes. Empty if it has its own.
  std::string correlated_with{};
};

constexpr double usual_regression_percent = 1;

/// A PyTorch task's inputs come from its own file. With signs, each input that has no negative
/// value gets random ones. The judge drops that distribution if the reference fails on it.
enum class InputSource : std::uint8_t { spread, generator, generator_with_signs };
constexpr auto names(InputSource /*tag*/) {
  return std::array{"spread", "generator", "generator_with_signs"};
}

struct Distribution {
  std::string name;
  Spread usual{};
  std::map<std::string, Spread> by_tensor{};
  /// How much slower than the seed a winner may be on this distribution. It affects no answer, so
  /// it is not part of a job or of the fingerprint.
  double max_regression_percent = usual_regression_percent;
  InputSource source = InputSource::spread;

  const Spread& of(const std::string& tensor) const {
    return by_tensor.contains(tensor) ? by_tensor.at(tensor) : usual;
  }
};

enum class CacheState : std::uint8_t { cold, warm, automatic };
constexpr auto names(CacheState /*tag*/) { return std::array{"cold", "warm", "auto"}; }

enum class Load : std::uint8_t { rested, sustained };
constexpr auto names(Load /*tag*/) { return std::array{"rested", "sustained"}; }

struct Method {
  std::vector<Distribution> distributions{{"normal"},
                                          {"positive", {.uniform = true}},
                                          {"large", {.scale = 8}},
                                          {"small", {.scale = 1.0 / 8}}};
  double reference_error_factor = 3;  ///< With 0, only the tolerance counts.
  CacheState l2 = CacheState::cold;
  Load load = Load::rested;

  const Distribution& timed() const { return distributions.at(0); }

  /// With `automatic`, small inputs are warm: in a program, an earlier kernel has just written
  /// them.
  bool is_warm_for(std::uint64_t input_bytes) const {
    constexpr std::uint64_t most_warm_bytes = std::uint64_t{1} << 20;
    return l2 == CacheState::automatic ? input_bytes <= most_warm_bytes : l2 == CacheState::warm;
  }
};

/// `task` is the top level of a task file.
Method read_method(const Setting& task, const Shape& any_shape);

/// Formats the method as `tuner check` prints it.
std::string describe(const Method& method);

/// Describes the regression limits on the unscored distributions. Empty if there are none.
std::string describe_regression_limits(const Method& method);

void to_json(nlohmann::json& json, const Method& value);
void from_json(const nlohmann::json& json, Method& value);

}  // namespace tuner::harness
