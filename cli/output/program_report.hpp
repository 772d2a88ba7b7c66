// What `trace` and `report` say of a folder of traces.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "tracer/diagnose/explanation.hpp"
#include "tracer/report/filter.hpp"
#include "tracer/trace/trace_folder.hpp"

namespace tuner::cli {

/// "Recorded 2026-01-31 23:59 UTC on ...".
std::string describe_origin(const tracer::TraceIndex& index);

/// Drops the traces whose kernel, label and file the pattern does not match. Throws InputError if
/// it matches none.
void keep_matching(tracer::TracedProgram& program, const std::string& pattern);

/// The TracedProgram must outlive the report.
class ProgramReport {
 public:
  /// Throws InputError if the filter asks for something that the most important trace lacks.
  explicit ProgramReport(const tracer::TracedProgram& program, tracer::Filter filter = {});

  /// Launches that hung or faulted come first, and then the longest.
  std::vector<const tracer::Explanation*> by_importance() const;

  /// Describes the first trace of `by_importance` in full, and each other one in a line.
  std::string text() const;
  nlohmann::json document() const;

 private:
  const tracer::TracedProgram& program_;
  tracer::Filter filter_;
  std::vector<tracer::Explanation> explanations_;
};

}  // namespace tuner::cli
