// The PTX of every probe.
#pragma once

#include <string>
#include <string_view>

#include "tracer/ptx/stamp_layout.hpp"

namespace tuner::tracer::ptx {

/// Probes claim to be inlined from this file, which does not exist. So the line table tells where
/// ptxas put them.
constexpr std::string_view probes_file = "tuner_probes";
constexpr std::uint32_t line_of_bookkeeping = 1;
constexpr std::uint32_t line_of_first_clock_read = 2;  ///< Each further site has the next.

/// The whole module. Throws InputError if it already uses a name of the probes.
std::string write_probed_module(const KernelText& kernel, const SiteGraph& graph,
                                const StampLayout& layout);

}  // namespace tuner::tracer::ptx
