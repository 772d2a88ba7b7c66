#include "harness/device/runtime.hpp"
#include "platform/errors.hpp"
#include "tracer/amd/isa/machine_code.hpp"

namespace tuner::harness {

std::unique_ptr<Runtime> make_hip_runtime() { throw Unavailable(tracer::amd::absence_notice); }

}  // namespace tuner::harness
