// Runs the tests' kernels for AMD's targets, one instruction of each wave in turn. It knows only
// the instructions that they and the probes use. It shares the decoder with the splicer, and its
// clock counts turns, so it yields no timings.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <stdexcept>

#include "tracer/amd/binary/code_object.hpp"
#include "tracer/model/records.hpp"

namespace tuner::test::amd {

using namespace tracer::amd;

/// A kernel did what hardware would punish, or get wrong in silence.
struct Fault : std::runtime_error {
  using runtime_error::runtime_error;
};

/// Its addresses are the host's own.
class Memory {
 public:
  /// Full of a byte that is not 0.
  std::uint64_t allocate(std::uint64_t bytes);
  void release(std::uint64_t address);
  /// Throws Fault unless all of it lies in one allocation.
  char* reach(std::uint64_t address, std::uint64_t bytes) const;
  /// Lays its segments out as ROCm's loader does, and returns where its address 0 lies.
  std::uint64_t load(const CodeObject& object);

 private:
  mutable std::mutex mutex_;
  std::map<std::uint64_t, std::vector<char>, std::greater<>> allocations_;
};

struct Dispatch {
  std::uint64_t descriptor_address = 0;
  std::uint64_t arguments_address = 0;
  tracer::LaunchShape shape;
  std::uint32_t shared_bytes = 0;
  bool firmware_preloads = true;
};

/// The kernel's own arguments, and the hidden ones, where its metadata wants them.
Bytes pack_arguments(const CodeObject& object, const std::string& kernel,
                     const tracer::LaunchShape& shape, const void* const* values);

struct Step;

struct Device {
  static constexpr std::uint32_t units = 4;
  static constexpr std::uint32_t turns_in_tick = 16;

  explicit Device(const Target& chosen) : target(chosen) {}
  void run(const Dispatch& dispatch);
  const Step& fetch(std::uint64_t address, std::uint32_t lanes);

  const Target& target;
  Memory memory;
  /// It soon passes the end of every counter's range.
  std::uint64_t turns = (std::uint64_t{1} << 32) - 300;
  std::map<std::uint64_t, std::shared_ptr<const Step>> decoded;
};

}  // namespace tuner::test::amd
