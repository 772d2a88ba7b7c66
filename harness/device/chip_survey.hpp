#pragma once

#include "tracer/chip/survey.hpp"

namespace tuner::harness {

/// Surveys the first visible GPU, which must be NVIDIA's.
tracer::Survey survey_chip();

}  // namespace tuner::harness
