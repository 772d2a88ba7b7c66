#include "harness/worker/runtime.hpp"
#include "platform/errors.hpp"
#include "tracer/isa/amd/machine_code.hpp"

namespace tuner::harness {

std::unique_ptr<Runtime> make_hip_runtime() { throw Unavailable(tracer::amd::absence_notice); }

}  // namespace tuner::harness
