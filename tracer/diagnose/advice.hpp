#pragma once

#include "tracer/diagnose/cause.hpp"

namespace tuner::tracer {

struct Advice {
  const char* title;
  const char* remedy;
};

/// A kernel without MMAs is never told to hide work behind one.
Advice advice_for(Cause cause, bool has_mma);

}  // namespace tuner::tracer
