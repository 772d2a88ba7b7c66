#pragma once

#include <cstdint>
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

inline Spliced apply_splice(const Cubin& cubin, const SplicePlan& plan, const RingLayout& rings) {
  return insert_code(cubin, plan.kernel, plan.code, write_probes(plan, rings));
}

}  // namespace tuner::tracer
