#pragma once

#include <functional>
#include <optional>
#include <string>
#include <tuner/v1/values.hpp>
#include <vector>

namespace tuner::harness {

class Setting;

struct Case {
  std::string label;  ///< "batch=4 length=4096 causal".
  Shape shape;        ///< The task's constants included.
  bool scored = true;
  bool hidden = false;  ///< Then its label says nothing of it.
  double weight = 1;
  std::optional<double> max_regression_percent{};  ///< Against the seed.
};

struct Range {
  std::int64_t from = 0;
  std::int64_t to = 0;
  std::int64_t step = 1;
};

/// Each job draws one shape from it.
using HiddenShape = std::map<std::string, Range>;

struct Shapes {
  std::vector<Case> cases;  ///< The scored ones first.
  std::vector<HiddenShape> hidden;
};

/// From the top level of a task's file.
Shapes read_shapes(const Setting& task);

Case draw_case(const HiddenShape& ranges, const std::function<std::uint64_t()>& random);

/// "batch=1..3 k=8..512/8".
std::string describe(const HiddenShape& ranges);

}  // namespace tuner::harness
