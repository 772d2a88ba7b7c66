#pragma once

#include <memory>
#include <optional>

#include "tracer/session/relaunch_process.hpp"

namespace tuner::tracer {

/// What one copied launch leaves for the next.
struct CopyContext {
  std::unique_ptr<RelaunchProcess> process{};
  Path cupti{};  ///< Cleared once its profiler has failed, so that it is tried only once.
};

/// A capture as a private launch. A fault or a hang ends its process, and the next call starts
/// another.
class CopiedLaunch final : public PrivateLaunch {
 public:
  /// The next launch with this `context` must not exist until this one has had its last call.
  /// `folder` is for sockets.
  CopiedLaunch(serving::Restore restore, protocol::GpuIdentity gpu, CopyContext& context,
               Path folder)
      : restore_(std::move(restore)),
        gpu_(std::move(gpu)),
        process_(context.process),
        cupti_(context.cupti),
        folder_(std::move(folder)) {}

  std::variant<Facts, Refusal> facts() override;
  std::variant<Counters, Refusal> count(const Bytes& binary, std::size_t words, bool with_maps,
                                        Timeout timeout) override;
  std::variant<Times, Refusal> time(const Bytes& binary, Restoring restoring,
                                    Timeout timeout) override;
  std::variant<DramBytes, Refusal> dram_bytes(Restoring restoring, Timeout timeout) override;

 private:
  void restore();
  void end_process();

  template <class Answer>
  std::variant<Answer, Refusal> ask(const serving::Message& request, Timeout timeout);

  serving::Restore restore_;
  protocol::GpuIdentity gpu_;
  std::unique_ptr<RelaunchProcess>& process_;
  Path& cupti_;
  Path folder_;
  bool is_restored_ = false;
  std::optional<Facts> facts_;
  std::optional<Refusal> failure_;  ///< Why it cannot be restored.
};

}  // namespace tuner::tracer
