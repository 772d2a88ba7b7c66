// Decides where probes go and what they may use. It changes no bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tracer/analysis/sites.hpp"
#include "tracer/binary/cubin.hpp"
#include "tracer/isa/nvidia/architecture.hpp"
#include "tracer/splice/records.hpp"

namespace tuner::tracer {

/// Why a kernel is left untouched.
struct Refusal {
  std::string reason;
};

struct RecordPlan {
  std::vector<Site> sites;
  std::uint32_t first_register = 0;
  /// Four aligned registers and one store. Otherwise one register, and a store for each word.
  bool wide = false;
  /// Where the last word is stored: at the last site, or far enough past it that no stall is
  /// needed.
  Site store;
  /// The store reads its registers late. If the kernel uses them again, it must wait here first.
  std::optional<Site> release;
};

/// Uniform registers that the kernel never touches. Liveness would not do for these: they are one
/// a warp, so one that is dead on this path may be live where the other lanes are parked.
struct ProbeState {
  std::uint32_t address_pair = 0;
  std::uint32_t bytes_written = 0;
  std::uint32_t sm = 0;
  std::uint32_t scoreboard = 0;
};

struct SplicePlan {
  Kernel kernel;  ///< With the register count that the probes need.
  std::uint32_t registers_added = 0;
  Code code;
  Architecture architecture;
  ProbeState state;
  std::vector<RecordPlan> records;
  ProbeTable table;
};

Refusal unsupported_architecture(const Cubin& cubin);

std::variant<SplicePlan, Refusal> plan_splice(const Cubin& cubin, const Kernel& kernel, Code code);

}  // namespace tuner::tracer
