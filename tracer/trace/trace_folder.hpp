// What `tuner trace` stores: an index, and a file for each traced launch. docs/reference/formats.md
// has both.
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
  std::vector<std::string> warnings{};  ///< One for each file that was not read in full.
};

/// The index changes only after the files that it names, so the folder can be read at any time.
class TraceFolder {
 public:
  /// `holds_traces` and `load` also accept the path of a single trace file.
  static bool holds_traces(const Path& path);

  /// Loads every readable trace. Throws InputError if all of them are unreadable, or if the index
  /// is damaged or from a later release.
  static TracedProgram load(const Path& path);

  /// Throws InputError if the folder cannot be created, or already holds traces.
  explicit TraceFolder(Path folder);

  const Path& path() const { return folder_; }

  void save_index(const TraceIndex& index) const;
  void save_trace(const TracedProgram& program, std::size_t number) const;

  /// Writes all traces and then the index, whose list of files it fills in.
  void save(TracedProgram program) const;

  /// Reserves a name for the trace that no file in the folder has.
  std::string claim_file(std::size_t number, const Trace& trace) const;

 private:
  Path folder_;
};

}  // namespace tuner::tracer
