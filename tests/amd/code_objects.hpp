#pragma once

#include "platform/files.hpp"
#include "tracer/amd/binary/code_object.hpp"

namespace tuner::test::amd {

using namespace tracer::amd;

/// tests/kernels/amd.hip, through the same cache as candidates. With the options that say so, a
/// bundle or an object file.
Bytes compile_file(const std::string& target, std::vector<std::string> options);
CodeObject compile_kernels(const std::string& target, std::vector<std::string> options = {});

std::vector<std::string> target_names();

}  // namespace tuner::test::amd
