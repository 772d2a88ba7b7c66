// What the user adds to the sites and names that the binary yields by itself.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tracer/model/source_map.hpp"
#include "tracer/model/splice_options.hpp"
#include "tracer/nvidia/decode/source_lines.hpp"
#include "tracer/nvidia/isa/instruction.hpp"

namespace tuner::tracer::nvidia {

/// From "0x1a0" or "kernel.cu:12". Throws InputError.
SiteRequest parse_site(std::string_view text);

/// For each line of the text, from 0, the name that a comment `tuner phase: NAME` gives it. A name
/// holds until its block ends, going by indentation, or the block has another such comment.
std::vector<std::string> read_phase_names(std::string_view source);

struct Annotations {
  std::vector<std::size_t> sites;   ///< Indices of instructions.
  std::vector<std::string> labels;  ///< Empty, or one for each instruction.
  SourceMap source;
};

/// The files that `lines` names: those among `given`, which go by their names without folders, or
/// if none are given, those on this machine.
SourceFiles find_sources(const std::vector<InlineChain>& lines, const SourceFiles& given = {});

/// For each chain, the innermost name that a comment gives it, if any.
std::vector<std::string> label_lines(const std::vector<InlineChain>& lines,
                                     const SourceFiles& sources);

/// Throws InputError for a site that the kernel does not have.
Annotations annotate(const Code& code, const std::vector<InlineChain>& lines,
                     const SourceFiles& sources, const std::vector<SiteRequest>& requests,
                     ProbeKind kind);

}  // namespace tuner::tracer::nvidia
