#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "tracer/splice/probes.hpp"

namespace tuner::tracer {

struct Spliced {
  Bytes cubin;
  std::vector<std::uint32_t> inserted;  ///< Byte offsets in the new code, end padding included.
  /// Original instructions that kept every bit, other than a code offset.
  double preserved_percent = 0;
};

/// With no insertions, the result equals the original.
Spliced insert_code(const Cubin& cubin, const Kernel& kernel, const Code& code,
                    const Insertions& insertions);

/// Writes the probes in, and has the verifier read the result.
std::variant<Spliced, Refusal> apply_splice(const Cubin& cubin, const SplicePlan& plan,
                                            const RingLayout& rings);

}  // namespace tuner::tracer
