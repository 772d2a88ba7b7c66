// What `tuner trace` stores: an index, and a file for each traced launch. docs/formats.md has both.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "platform/files.hpp"
#include "tracer/trace/trace.hpp"

namespace tuner::tracer {

struct RefusedKernel {
  std::string name;
  std::string reason;

  bool operator==(const RefusedKernel&) const = default;
};

struct TraceIndex {
  std::string command;
  std::string started;
  std::string gpu;
  std::string driver;
  std::string toolkit;
  std::vector<std::string> files;
  std::vector<RefusedKernel> refused;
  std::vector<std::string> notices;
  std::optional<std::string> program_ending;  ///< Unknown while it runs.
};

void to_json(nlohmann::json& json, const TraceIndex& value);
void from_json(const nlohmann::json& json, TraceIndex& value);

struct TracedProgram {
  TraceIndex index;
  std::vector<Trace> traces;            ///< One for each file.
  std::vector<std::string> warnings{};  ///< Of what could not be read.
};

/// The index changes only after the files that it names, so the folder can be read at any time.
class TraceFolder {
 public:
  /// These two also take a single trace's file.
  static bool holds_traces(const Path& path);

  /// As much as is whole. Throws InputError if nothing is, or it is from a later release.
  static TracedProgram load(const Path& path);

  /// Throws InputError if it cannot be made, or holds traces already.
  explicit TraceFolder(Path folder);

  void save_index(const TraceIndex& index) const;
  void save_trace(const TracedProgram& program, std::size_t number) const;

  /// All at once. The index's list of files is filled in here.
  void save(TracedProgram program) const;

  /// Reserves a name for the trace that no file in the folder has.
  std::string claim_file(std::size_t number, const Trace& trace) const;

 private:
  Path folder_;
};

}  // namespace tuner::tracer
