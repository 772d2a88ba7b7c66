// Confined Python processes. Each serves one job, but starts before it, since importing PyTorch
// takes seconds. It has no CUDA context until its request comes.
#pragma once

#include <deque>
#include <nlohmann/json_fwd.hpp>

#include "harness/gpus/local_gpus.hpp"
#include "harness/machine/confined_process.hpp"

namespace tuner::harness {

struct ConfinedCommand {
  Command command;
  View view;
};

/// Runs `verb` of tuner's Python on this GPU. The command's folder is still to be set.
ConfinedCommand confined_python(const std::string& verb, const LocalGpu& gpu);

class PythonProcess {
 public:
  explicit PythonProcess(ConfinedCommand confined);

  const Path& folder() const { return folder_.path(); }
  void send(const nlohmann::json& request) const;
  ConfinedProcess& process() { return *process_; }

 private:
  TemporaryFolder folder_;
  std::unique_ptr<ConfinedProcess> process_;
};

/// Keeps processes of one kind ready.
class PythonStandby {
 public:
  explicit PythonStandby(const LocalGpu& gpu) : starts_ahead_(gpu.turns == nullptr) {}

  /// Starts processes until `count` of this command are waiting.
  void prepare(const ConfinedCommand& confined, std::size_t count);

  /// In a campaign more jobs follow, so others are started in its place. That gains nothing if the
  /// GPU's jobs overlap.
  std::unique_ptr<PythonProcess> take(const ConfinedCommand& confined, const Job& job);

 private:
  bool starts_ahead_;
  ConfinedCommand confined_;
  std::deque<std::unique_ptr<PythonProcess>> waiting_;
};

}  // namespace tuner::harness
