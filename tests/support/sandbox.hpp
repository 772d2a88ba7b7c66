#pragma once

#include <map>
#include <string>
#include <vector>

#include "platform/json.hpp"
#include "platform/process/process.hpp"

namespace tuner::test {

/// A folder in which to run the real `tuner`.
class Sandbox {
 public:
  Path operator/(const Path& name) const { return folder_.path() / name; }

  Path write(const Path& name, const std::string& contents) const;

  Completion tuner(const std::vector<std::string>& arguments,
                   std::map<std::string, std::string> environment = {}) const;

  /// Runs with --json, and requires the exit status.
  Json tuner_json(std::vector<std::string> arguments, int status = 0) const;

 private:
  TemporaryFolder folder_;
};

/// A file of the installed tree's share/tuner/.
std::string shipped(const Path& name);

/// Requires that `old_text` occurs.
std::string replaced(std::string text, const std::string& old_text, const std::string& new_text);

/// These end the process with the message that CTest reports as skipped.
[[noreturn]] void skip(const std::string& need);
void skip_without_hopper();
void skip_with_a_driver();
void skip_without(const std::string& program);

}  // namespace tuner::test
