#include "tracer/session/relaunch_process.hpp"

#include <future>

#include "platform/installation.hpp"
#include "platform/timed_step.hpp"

namespace tuner::tracer {
namespace {

/// This covers starting CUDA, measuring the peaks, and reading the largest copy from disk.
constexpr std::chrono::seconds time_beside_kernels{60};

}  // namespace

RelaunchProcess::RelaunchProcess(const protocol::GpuIdentity& gpu, const Path& folder,
                                 const ConfinedRun& run_confined)
    : card_(gpu.card), socket_folder_(folder) {
  const Path socket = socket_folder_.path() / "socket";
  listener_ = std::make_unique<Listener>(socket);
  Command command{.program = installation::internal("tuner-relaunch"),
                  .arguments = {serving::flag, socket, gpu.card},
                  .deadline = std::chrono::years(1)};
  if (!run_confined) {
    command.environment = gpu.variables;
    command.environment.try_emplace("TUNER_CACHE", installation::cache());
    if (const std::string file = environment_variable(timings_variable); !file.empty()) {
      command.environment[timings_variable] = file;
    }
  }
  runner_ =
      std::jthread([this, command, folder, run_confined](const std::stop_token& stop) mutable {
        command.stop = stop;
        try {
          const Completion ending =
              run_confined ? run_confined(command, folder, socket_folder_.path()) : run(command);
          ending_ = "the copy's process " + ending.describe();
        } catch (const std::exception& error) {
          ending_ = error.what();
        }
        listener_->hang_up();
      });
  channel_ = listener_->accept();
}

serving::Message RelaunchProcess::ask(const serving::Message& request,
                                      PrivateLaunch::Timeout timeout) {
  auto answer = std::async(std::launch::async, [&]() -> std::optional<serving::Message> {
    if (!channel_) return std::nullopt;
    try {
      serving::send(*channel_, request);
      return serving::receive(*channel_);
    } catch (const std::system_error&) {
      return std::nullopt;
    }
  });
  if (answer.wait_for(4 * timeout + time_beside_kernels) == std::future_status::timeout) {
    runner_.request_stop();
    if (channel_) channel_->hang_up();
  }
  if (auto message = answer.get()) return *std::move(message);
  // The channel closes just before the process ends, so this wait tells how it ended.
  if (runner_.joinable()) runner_.join();
  return serving::Failed{ending_, true};
}

}  // namespace tuner::tracer
