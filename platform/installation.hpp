// Where tuner's own files are. Everything is found from the running program, so the tree can move.
#pragma once

#include "platform/files.hpp"

namespace tuner {

/// Empty when the variable is not set.
std::string environment_variable(const std::string& name);

}  // namespace tuner

namespace tuner::installation {

/// Locates shipped data: configs/, kernels/, prompts/, results/, sdk/, templates/, and
/// cudnn-frontend in include/.
Path shared(const Path& name);

/// Locates the worker and its helpers in libexec/.
Path internal(const Path& name);

/// $TUNER_CACHE, or tuner/ in the user's cache folder.
Path cache();

/// $TUNER_NVIDIA, or the folder in the user's data that `install-nvidia` fills.
Path nvidia_packages();

}  // namespace tuner::installation
