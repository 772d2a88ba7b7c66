// Probes have run on hardware only for sm_90. Before a program is probed on any other GPU, a few
// test kernels run there with and without probes, through the same injection path.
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
  std::optional<tracer::ProbeKind> probes;  ///< Nullopt tests the probe that captures use.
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

/// With TUNER_SELF_TEST=always, every GPU needs it. Throws InputError for any other value.
bool needs_self_test(const tracer::protocol::GpuIdentity& gpu);

/// Returns the GPU's identity under this process's environment.
tracer::protocol::GpuIdentity identity_of(const Gpu& gpu);

/// Runs the self-test on any GPU, ignoring cached results.
SelfTestResult run_self_test(const SelfTestSetup& setup, const tracer::protocol::GpuIdentity& gpu);

/// Runs the self-test only on GPUs that need it and have no cached result. It is thread-safe.
class SelfTest {
 public:
  explicit SelfTest(SelfTestSetup setup) : setup_(std::move(setup)) {}

  /// Tests the likely GPU before the program starts, since the program may take all of its memory
  /// or its only context. A failure counts only if the program does use that GPU.
  void run_early(const Gpu& gpu) { find_problem(identity_of(gpu)); }

  /// Serves as a `GpuCheck`.
  std::optional<std::string> find_problem(const tracer::protocol::GpuIdentity& gpu);

 private:
  std::optional<std::string> look_up_or_run(const tracer::protocol::GpuIdentity& gpu) const;

  SelfTestSetup setup_;
  std::mutex mutex_;
  std::map<std::string, std::optional<std::string>> problems_;  ///< By GPU.
};

}  // namespace tuner::harness
