// `tuner init`: a task's files, from a capture.
#pragma once

#include <optional>

#include "harness/source/user_kernel.hpp"
#include "platform/storage/outputs.hpp"
#include "platform/templates.hpp"
#include "tracer/capture/capture_folder.hpp"

namespace tuner::harness {

/// It holds the program's data.
constexpr const char* task_data_folder = "data";

/// The start of the kernel's own name, as a plain word.
std::string task_name(const tracer::Capture& capture);

struct CapturedTask {
  FileSet files;
  std::vector<std::string> untyped_outputs;  ///< They are compared exactly.
};

/// The captured kernel is the reference and the oracle. Without its source, the seed is empty.
/// Throws InputError.
CapturedTask make_task(const tracer::CaptureFolder& folder,
                       const std::optional<UserKernel>& source);

}  // namespace tuner::harness
