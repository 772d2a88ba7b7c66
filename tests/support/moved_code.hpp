// Inserts NOPs into kernels, and has nvdisasm say whether the result is still the same program.
#pragma once

#include <map>
#include <span>
#include <string>

#include "tracer/nvidia/decode/decoder.hpp"
#include "tracer/nvidia/rewrite/insert.hpp"

namespace tuner::test {

/// In front of every `step`-th instruction, one NOP that jumps skip and one that they do not.
tracer::nvidia::Insertions nops_in(const tracer::nvidia::Code& code, std::size_t step);

/// By kernel, why it was refused or what went wrong. Kernels that moved soundly are left out.
using Complaints = std::map<std::string, std::string>;

/// Moves all the kernels within one cubin. Each must pass `compare_with_original`, and apart from
/// the NOPs, nvdisasm must list it as before, with every label in its place.
Complaints move_and_compare(const tracer::nvidia::Cubin& cubin,
                            std::span<const tracer::nvidia::Kernel> kernels,
                            const tracer::nvidia::CodeByKernel& code, std::size_t step);

}  // namespace tuner::test
