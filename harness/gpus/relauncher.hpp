// Relaunches a captured kernel in a new process, on this machine's first GPU.
#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "platform/process/process.hpp"
#include "tracer/capture/agreement.hpp"
#include "tracer/capture/capture_folder.hpp"

namespace tuner::harness {

struct RelaunchRequest {
  const tracer::CaptureFolder& folder;
  int runs = 1;
  bool compare = true;
};

struct KernelFailure {
  std::string reason;
};

using RunProgram = std::function<Completion(const std::vector<std::string>& words)>;

/// Throws InputError if the capture is damaged or for another architecture, and Unavailable if this
/// machine cannot run it.
std::variant<tracer::RelaunchResult, KernelFailure> relaunch(const RelaunchRequest& request,
                                                             const RunProgram& run_program);

/// Throws InputError unless the capture and the GPU have the same SM version.
void require_architecture(const tracer::Capture& capture, const std::string& gpu,
                          std::uint32_t sm_version);

}  // namespace tuner::harness
