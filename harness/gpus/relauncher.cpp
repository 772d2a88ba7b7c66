#include "harness/gpus/relauncher.hpp"

#include <fmt/core.h>

#include "harness/gpus/local_gpus.hpp"
#include "platform/installation.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"
#include "tracer/runtime/protocol/relaunch_status.hpp"

namespace tuner::harness {
namespace {

using tracer::RelaunchStatus;

constexpr int most_processes = 8;

}  // namespace

void require_architecture(const tracer::Capture& capture, const std::string& gpu,
                          std::uint32_t sm_version) {
  if (capture.sm_version == sm_version) return;
  throw InputError(
      fmt::format("the capture holds code for sm_{} ({}), and this GPU is sm_{} ({}); capture the "
                  "launch again here",
                  capture.sm_version, clip(capture.gpu, 100), sm_version, gpu));
}

std::variant<tracer::RelaunchResult, KernelFailure> relaunch(const RelaunchRequest& request,
                                                             const RunProgram& run_program) {
  const auto gpu = find_local_gpu();
  if (!gpu) {
    throw Unavailable("running a capture needs a GPU, and " + describe_absence(Vendor::nvidia));
  }
  require_architecture(request.folder.capture(), gpu->name, gpu->sm_version);
  for (int process = 1;; ++process) {
    const TemporaryFolder work;
    const Path result = work.path() / "result";
    const Completion ending =
        run_program({installation::internal("tuner-relaunch"), absolute(request.folder.path()),
                     std::to_string(request.runs), request.compare ? "compare" : "only", result});
    if (!exists(result)) return KernelFailure{"its process " + ending.describe()};
    const std::string text = read_file(result);
    const auto ended_as = [&](RelaunchStatus status) {
      return ending.exited_with(static_cast<int>(status));
    };
    if (ended_as(RelaunchStatus::ran)) return parse_json(text).get<tracer::RelaunchResult>();
    if (ended_as(RelaunchStatus::bad_capture)) throw InputError(text);
    if (ended_as(RelaunchStatus::unavailable)) throw Unavailable(text);
    if (!ended_as(RelaunchStatus::addresses_taken)) return KernelFailure{text};
    if (process == most_processes) {
      throw Unavailable(
          fmt::format("the capture's addresses were taken in each of {} new processes. Is "
                      "the system's address randomisation turned off?",
                      most_processes));
    }
  }
}

}  // namespace tuner::harness
