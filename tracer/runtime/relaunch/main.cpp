// tuner-relaunch CAPTURE RUNS compare|only RESULT
//
// Restores a capture and runs it. Writes a RelaunchResult, or an error message, to the file RESULT.
// The exit status is a RelaunchStatus.
//
// tuner-relaunch --serve SOCKET CARD
//
// Counts and times rewritten binaries for `tuner trace`. See launch_server.hpp.
#include <span>

#include "platform/json.hpp"
#include "tracer/runtime/protocol/relaunch_status.hpp"
#include "tracer/runtime/protocol/serving.hpp"
#include "tracer/runtime/relaunch/address_space.hpp"
#include "tracer/runtime/relaunch/launch_server.hpp"
#include "tracer/runtime/relaunch/restored_launch.hpp"

namespace tuner::tracer {
namespace {

using Outcome = std::pair<RelaunchStatus, std::string>;

Outcome relaunch(const Path& path, int runs, bool compare) {
  const CaptureFolder folder(path);
  const Capture& capture = folder.capture();
  TUNER_CUDA(cuInit, 0);
  CUcontext context = nullptr;
  TUNER_CUDA(cuDevicePrimaryCtxRetain, &context, 0);
  TUNER_CUDA(cuCtxSetCurrent, context);
  AddressSpace space;
  if (!space.map_buffers(capture, capture.changeable_bytes())) {
    return {RelaunchStatus::addresses_taken, ""};
  }
  RestoredLaunch launch(folder);
  try {
    return {RelaunchStatus::ran, dump(launch.run(runs, compare))};
  } catch (const CudaError& error) {
    return {RelaunchStatus::failed, error.what()};
  }
}

Outcome try_to_relaunch(std::span<char*> words) {
  try {
    return relaunch(words[1], std::stoi(words[2]), std::string_view(words[3]) == "compare");
  } catch (const InputError& error) {
    return {RelaunchStatus::bad_capture, error.what()};
  } catch (const std::bad_alloc&) {
    return {RelaunchStatus::unavailable, "the host has too little memory to compare the results"};
  } catch (const std::exception& error) {
    return {RelaunchStatus::unavailable, error.what()};
  }
}

}  // namespace
}  // namespace tuner::tracer

// NOLINTNEXTLINE(bugprone-exception-escape): if the reason cannot be written, aborting says enough.
int main(int count, char** arguments) {
  const std::span words(arguments, static_cast<std::size_t>(count));
  if (count == 4 && std::string_view(words[1]) == tuner::tracer::serving::flag) {
    tuner::tracer::serve_launches(words[2], words[3]);
  }
  if (count != 5) return static_cast<int>(tuner::tracer::RelaunchStatus::bad_capture);
  const auto [status, text] = tuner::tracer::try_to_relaunch(words);
  tuner::write_file(words[4], text);
  return static_cast<int>(status);
}
