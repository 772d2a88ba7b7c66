// The morning's report of `tuner optimize`: the whole program, and then each task.
#pragma once

#include "harness/optimize/optimization.hpp"
#include "harness/suite/task_result.hpp"

namespace tuner::harness {

class OptimizationReport {
 public:
  explicit OptimizationReport(Path folder);

  bool has_package() const;
  std::string text() const;

  /// Scripts rely on these keys: add to them, and never rename one.
  nlohmann::json document() const;

  /// Returns what page/campaign.js shows, with each task's campaign as a part.
  nlohmann::json page_document() const;

 private:
  std::string describe_origin() const;
  std::string describe_whole() const;
  std::string describe_fate(const TaskResult& result) const;
  std::string list_tasks() const;
  std::string list_refusals() const;

  Path folder_;
  Optimization state_;
  SuiteFile suite_;
  std::vector<TaskResult> results_;
};

}  // namespace tuner::harness
