// The launch that the user's file has, or else the one that follows from the kernel's text.
#pragma once

#include "harness/source/kernel_launch.hpp"
#include "harness/source/user_kernel.hpp"

namespace tuner::harness {

/// Throws InputError, with what to add to the file, if it would have to invent more than sizes.
FileLaunch find_launch(const UserKernel& kernel);

/// Whether the kernel's text shows that its results do not depend on its block's size.
bool takes_any_block(const UserKernel& kernel);

}  // namespace tuner::harness
