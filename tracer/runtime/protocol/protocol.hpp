// What the injected library and `tuner` say to each other. Both come from one build, so this
// has no version. The library only talks to the driver; all choosing, splicing and reading is done
// on the other side, where a fault cannot harm the program.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "platform/process/channel.hpp"
#include "tracer/capture/capture.hpp"
#include "tracer/records/record_reader.hpp"

namespace tuner::tracer::protocol {

constexpr const char* socket_variable = "TUNER_TRACE_SOCKET";
constexpr const char* cupti_variable = "TUNER_TRACE_CUPTI";

/// Answered by Settings.
struct Hello {
  int process = 0;
};

struct Settings {
  ProbeKind probes = ProbeKind::pipeline;
  std::uint64_t buffer_bytes = 0;
  std::uint32_t repeats = 0;
  double timeout_seconds = 0;  ///< 0 for none.
  bool samples_stalls = false;
  bool captures = false;  ///< Then the rest is unused.
};

/// A kernel is about to be launched. Answered by a Decision.
struct Offer {
  std::string kernel;
  std::uint64_t binary_hash = 0;  ///< Different kernels can have one name.
};

struct Decision {
  bool trace = false;
  bool ask_again = false;
  // Of the kernel's later launches, so many are passed over, and then so many are wanted.
  std::uint64_t skips_left = 0;
  std::uint64_t traces_left = 0;
};

/// The GPU of a launch, and what another process needs to find the same one.
struct GpuIdentity {
  std::string name;
  std::string target{};                            ///< "sm_90", "gfx942".
  std::string card{};                              ///< Empty for AMD's.
  std::map<std::string, std::string> variables{};  ///< Those of `gpu_variables` that are set.
};

/// They decide which GPUs a process sees, and as what.
constexpr std::array gpu_variables{"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                                   "ROCR_VISIBLE_DEVICES", "HSA_OVERRIDE_GFX_VERSION"};

/// With this process's variables.
GpuIdentity identify_gpu(std::string name, std::string target, std::string card);

/// Answered by Probed.
struct SpliceRequest {
  std::string kernel;
  Bytes cubin;
  RingLayout rings;
  std::uint32_t warps_to_hold = 0;
  Bytes parameters;
  GpuIdentity gpu;
  std::uint32_t sm_count = 0;
  bool in_graph = false;
  std::uint32_t tick_ns = 1;
  std::optional<std::uint64_t> home{};  ///< See `amd::Placement`.
  bool is_ahead = false;                ///< For a later launch, which may never come. See Began.
};

struct Probed {
  std::uint32_t launch = 0;
  Bytes cubin;                       ///< Empty if the kernel is refused.
  bool triggers_dependents = false;  ///< It has a `griddepcontrol.launch_dependents`.
};

/// Answered by any number of Reads, each to be answered by the bytes alone, and then by Done.
struct Ended {
  std::uint32_t launch = 0;
  Ending ending = Ending::finished;
  std::string error;
  std::optional<double> occupancy_lost_percent = 0;  ///< If the driver says.
  bool overlap_lost = false;                         ///< See Trace.
};

struct Read {
  Rows rows;
};

struct Done {
  std::uint32_t launch = 0;
  std::uint64_t span_ns = 0;
};

/// For a capture. Answered by Checked. After the launch comes the Capture, which is answered by a
/// Decision, and then its chunks follow as bytes alone.
struct CheckRequest {
  std::string kernel;
  Bytes cubin;
  std::uint64_t page_map = 0;
  std::uint32_t warps_to_hold = 0;
  GpuIdentity gpu;
};

struct Checked {
  Bytes cubin{};            ///< Empty if the kernel takes no probe.
  std::string unchecked{};  ///< See Capture.
  std::string refusal{};    ///< Why it cannot be captured at all.
};

// The rest have no answer.

/// A launch has taken the twin that was ordered ahead.
struct Began {
  std::uint32_t launch = 0;
  Bytes parameters;
  std::optional<std::uint32_t> replaces;  ///< An earlier launch, which lost its overlap.
};

/// The program's later launches of the kernel, in pairs.
struct Timed {
  std::uint32_t launch = 0;
  std::vector<double> plain_microseconds;
  std::vector<double> probed_microseconds;
  /// Unless it is 0, each time is that of a whole chain with so many launches of the kernel.
  std::uint32_t launches_in_chain = 0;
};

/// One of those launches, without probes.
struct Sampled {
  std::uint32_t launch = 0;
  Sampling sampling;
};

struct Refused {
  std::string kernel;
  std::string reason;
};

struct Notice {
  std::string text;
};

using Message =
    std::variant<Hello, Settings, Offer, Decision, SpliceRequest, Probed, Ended, Read, Done,
                 CheckRequest, Checked, Capture, Began, Timed, Sampled, Refused, Notice>;

void send(const Channel& channel, const Message& message);

/// Nothing once the other side is gone.
std::optional<Message> receive(const Channel& channel);

/// Tells of a launch's end, and answers the reads that follow. Returns how long the launch took.
std::uint64_t report(const Channel& channel, const Ended& ended, const ReadRows& read);

template <class Answer>
Answer ask(const Channel& channel, const Message& question) {
  send(channel, question);
  return std::get<Answer>(receive(channel).value());  // NOLINT(bugprone-unchecked-optional-access)
}

}  // namespace tuner::tracer::protocol
