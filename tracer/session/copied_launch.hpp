#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "tracer/session/relaunch_process.hpp"

namespace tuner::tracer {

/// What copied launches share. They take turns on the GPU, and may do other work side by side.
struct CopyContext {
  Path cupti{};  ///< Cleared once its profiler has failed, so that it is tried only once.
  ConfinedRun run_confined{};
  std::unique_ptr<RelaunchProcess> process{};
  std::mutex turn{};  ///< It guards the members above.

  /// The facts of an earlier launch on each card. Their peaks and scratch address hold for all.
  std::map<std::string, PrivateLaunch::Facts> facts_by_card{};
  std::mutex facts_mutex{};
};

struct CopyOptions {
  /// With these two, `facts` need not restore the launch.
  std::optional<Occupancy> occupancy{};
  std::uint32_t warps_to_hold = 1;
  /// Times are taken in a tenth of the time, and no hardware counters are read.
  bool is_brief = false;
};

/// A capture as a private launch. A fault or a hang ends its process, and the next call starts
/// another. From the first call that needs the GPU until it is destroyed, other launches with its
/// context wait. Only one thread may use it.
class CopiedLaunch final : public PrivateLaunch {
 public:
  /// `folder` is for sockets.
  CopiedLaunch(serving::Restore restore, protocol::GpuIdentity gpu, CopyContext& context,
               Path folder, CopyOptions options = {})
      : restore_(std::move(restore)),
        gpu_(std::move(gpu)),
        context_(context),
        folder_(std::move(folder)),
        options_(options) {}

  std::variant<Facts, Refusal> facts() override;
  std::variant<Counters, Refusal> count(const Bytes& binary, std::size_t words, bool with_maps,
                                        Timeout timeout) override;
  std::variant<Times, Refusal> time(const Bytes& binary, Restoring restoring,
                                    Timeout timeout) override;
  std::variant<DramBytes, Refusal> dram_bytes(Restoring restoring, Timeout timeout) override;

  /// Returns the same rings, in memory that the copy's probes can write.
  std::variant<RingLayout, Refusal> place(const RingLayout& rings);

  /// Runs a binary that was spliced for rings from `place`.
  std::optional<Refusal> record(const Bytes& binary, const RingLayout& rings);

  /// Reads what `record` left. Any thread may call this, but only one at a time.
  bool read(const Rows& rows, std::span<std::uint32_t> words);

 private:
  void take_turn();
  void restore();
  void end_process();
  void derive_facts();

  template <class Answer>
  std::variant<Answer, Refusal> ask(const serving::Message& request, Timeout timeout);

  serving::Restore restore_;
  protocol::GpuIdentity gpu_;
  CopyContext& context_;
  Path folder_;
  CopyOptions options_;
  std::unique_lock<std::mutex> turn_{context_.turn, std::defer_lock};
  bool is_restored_ = false;
  std::optional<Facts> facts_;
  std::optional<Refusal> failure_;  ///< Why it cannot be restored.
};

}  // namespace tuner::tracer
