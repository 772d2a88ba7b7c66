// The PTX of every probe.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "tracer/baselines/stamp_layout.hpp"

namespace tuner::tracer::nvidia::ptx {

/// Line numbers start at 1. They locate the probes in the machine code, through the line table.
struct ProbedModule {
  std::string text;
  std::map<std::uint32_t, std::uint32_t> sites_by_line;  ///< The site of each clock read.
  std::set<std::uint32_t> store_lines;
};

/// Throws InputError if the module already uses a name that is reserved for probes.
ProbedModule write_probed_module(const KernelText& kernel, const SiteGraph& graph,
                                 const StampLayout& layout);

}  // namespace tuner::tracer::nvidia::ptx
