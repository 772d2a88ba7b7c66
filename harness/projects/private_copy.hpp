#pragma once

#include "harness/gpus/local_gpus.hpp"
#include "harness/machine/confinement.hpp"

namespace tuner::harness {

/// A project in a temporary folder, in which its commands run confined.
class PrivateCopy {
 public:
  /// `edits` take the place of those files.
  PrivateCopy(const Project& project, const LocalGpu& gpu, agent::KnobValues knobs,
              const std::map<std::string, Bytes>& edits);

  /// The compiler's words, if it fails.
  std::optional<std::string> build() const;

  /// The editable files, by their names alone.
  const std::map<std::string, std::string>& sources() const { return sources_; }

  /// To be run in the copy. Throws InputError if there is no such program.
  Command command(const std::vector<std::string>& words) const;
  Completion run(const Command& command, const std::vector<Path>& also_writable = {}) const;

 private:
  const Project& project_;
  const LocalGpu& gpu_;
  agent::KnobValues knobs_;
  std::map<std::string, std::string> sources_;
  TemporaryFolder folder_;
  View view_;
};

}  // namespace tuner::harness
