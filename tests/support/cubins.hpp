#pragma once

#include <string>
#include <vector>

#include "agent/interface/candidate.hpp"
#include "tracer/nvidia/decode/decoder.hpp"

namespace tuner::test {

/// Through the same cache as candidates.
tracer::nvidia::Cubin compile(const std::string& source, const agent::KnobValues& knobs = {},
                              const std::string& architecture = "sm_90a",
                              std::vector<std::string> options = {});

/// What `compile` hands to ptxas, with `-lineinfo`.
std::string compile_to_ptx(const std::string& source, const agent::KnobValues& knobs = {});

/// A file of tests/kernels, for any target from sm_70 on. The first use of a target that CUDA 13
/// lacks installs the tools of CUDA 12.
tracer::nvidia::Cubin compile_test_kernels(const std::string& file, const std::string& architecture,
                                           const std::vector<std::string>& options = {});

/// The same with separate compilation, linked. Not for sm_70 or sm_72.
tracer::nvidia::Cubin link_test_kernels(const std::string& file, const std::string& architecture);

/// The attention seed, with some knobs changed from their defaults.
tracer::nvidia::Cubin compile_attention(const agent::KnobValues& changes = {});

Path nvdisasm();
Path ptxas();

tracer::nvidia::CodeByKernel decode(const tracer::nvidia::Cubin& cubin);

/// What nvdisasm makes of the words alone, one instruction to a line.
std::vector<std::string> disassemble_words(std::string_view words, const std::string& target);

}  // namespace tuner::test
