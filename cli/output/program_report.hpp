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

/// It refers to its program.
class ProgramReport {
 public:
  /// Throws InputError if the filter asks for what the leading trace does not have.
  explicit ProgramReport(const tracer::TracedProgram& program, tracer::Filter filter = {});

  /// Launches that hung or faulted lead, and then the longest.
  std::vector<const tracer::Explanation*> by_importance() const;

  /// The leading trace in full, and a line for each of the next.
  std::string text() const;
  nlohmann::json document() const;

 private:
  const tracer::TracedProgram& program_;
  tracer::Filter filter_;
  std::vector<tracer::Explanation> explanations_;
};

}  // namespace tuner::cli
