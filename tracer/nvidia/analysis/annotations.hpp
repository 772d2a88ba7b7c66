// Sites and phase names that the user supplies, in addition to those found in the binary.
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

/// Parses "0x1a0" or "kernel.cu:12". Throws InputError for any other form.
SiteRequest parse_site(std::string_view text);

/// Parses "0x1a0=R12" or "kernel.cu:12=UR4". Throws InputError for any other form.
ValueRequest parse_value(std::string_view text);

/// Returns, for each line, the name that a `tuner phase: NAME` comment gives it. A name applies
/// until its block ends, judged by indentation, or until the block's next such comment.
std::vector<std::string> read_phase_names(std::string_view source);

struct ValueSite {
  std::size_t instruction = 0;
  RegisterName name;

  bool operator==(const ValueSite&) const = default;
};

struct Annotations {
  std::vector<std::size_t> sites;   ///< Indices of instructions.
  std::vector<std::string> labels;  ///< Empty, or one for each instruction.
  SourceMap source;
  std::vector<ValueSite> values;
};

/// Returns the text of the files that `lines` refers to. They are looked up by base name in
/// `given`, or read from disk if `given` is empty.
SourceFiles find_sources(const std::vector<InlineChain>& lines, const SourceFiles& given = {});

/// For each chain, the innermost name that a comment gives it, if any.
std::vector<std::string> label_lines(const std::vector<InlineChain>& lines,
                                     const SourceFiles& sources);

/// Throws InputError for a site that the kernel does not have.
Annotations annotate(const Code& code, const std::vector<InlineChain>& lines,
                     const SourceFiles& sources, const SpliceOptions& options);

}  // namespace tuner::tracer::nvidia
