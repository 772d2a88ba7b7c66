// Probes have run on hardware only for sm_90. Before they go into a program on any other GPU, a few
// kernels of ours run there with and without them, in the same way as the program's would.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "harness/job/job.hpp"
#include "platform/process/process.hpp"
#include "tracer/runtime/protocol/protocol.hpp"

namespace tuner::harness {

struct SelfTestSetup {
  std::optional<tracer::ProbeKind> probes;  ///< Nothing for the probe of a capture.
  Path nvdisasm;                            ///< Unused for AMD.
  std::string driver;
  std::function<void(const std::string&)> say;
  std::function<Completion(const Command&)> run_program = &run;
};

struct SelfTestResult {
  std::optional<std::string> problem;
  /// False if another run could end differently, as when the GPU had no free memory.
  bool is_lasting = true;
};

/// With TUNER_SELF_TEST=always, every GPU does. Throws InputError for any other value.
bool needs_self_test(const tracer::protocol::GpuIdentity& gpu);

/// As this process sees it.
tracer::protocol::GpuIdentity identity_of(const Gpu& gpu);

/// Whatever the GPU, and whatever the cache holds.
SelfTestResult run_self_test(const SelfTestSetup& setup, const tracer::protocol::GpuIdentity& gpu);

/// Runs it only where it is needed, and not yet in the cache. Any thread may call it.
class SelfTest {
 public:
  explicit SelfTest(SelfTestSetup setup) : setup_(std::move(setup)) {}

  /// For the GPU that a program is likely to use, before it starts: it may take all the memory
  /// there, or the only context. A failure counts only if the program does use it.
  void run_early(const Gpu& gpu) { find_problem(identity_of(gpu)); }

  /// A `GpuCheck`.
  std::optional<std::string> find_problem(const tracer::protocol::GpuIdentity& gpu);

 private:
  std::optional<std::string> look_up_or_run(const tracer::protocol::GpuIdentity& gpu) const;

  SelfTestSetup setup_;
  std::mutex mutex_;
  std::map<std::string, std::optional<std::string>> problems_;  ///< By GPU.
};

}  // namespace tuner::harness
