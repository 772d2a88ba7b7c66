#pragma once

#include "tracer/causes/cause.hpp"
#include "tracer/model/phase.hpp"

namespace tuner::tracer {

struct Advice {
  const char* title;
  const char* remedy;
};

/// A kernel without MMAs is never told to hide work behind one.
Advice advice_for(Cause cause, MmaKind mma);

}  // namespace tuner::tracer
