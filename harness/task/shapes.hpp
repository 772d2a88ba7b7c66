#pragma once

#include <functional>
#include <optional>
#include <string>
#include <tuner/v1/values.hpp>
#include <vector>

namespace tuner::harness {

class Setting;

struct Case {
  std::string label;  ///< For example "batch=4 length=4096 causal".
  Shape shape;        ///< Includes the task's constants.
  bool scored = true;
  bool hidden = false;  ///< If set, the label does not reveal the sizes.
  double weight = 1;
  std::optional<double> max_regression_percent{};  ///< Relative to the seed's time.
};

struct Range {
  std::int64_t from = 0;
  std::int64_t to = 0;
  std::int64_t step = 1;
};

/// A range for each size. Each job draws one shape from these ranges.
using HiddenShape = std::map<std::string, Range>;

struct Shapes {
  std::vector<Case> cases;  ///< The scored ones first.
  std::vector<HiddenShape> hidden;
};

/// `task` is the top level of a task file.
Shapes read_shapes(const Setting& task);

Case draw_case(const HiddenShape& ranges, const std::function<std::uint64_t()>& random);

/// Returns text such as "batch=1..3 k=8..512/8".
std::string describe(const HiddenShape& ranges);

}  // namespace tuner::harness
