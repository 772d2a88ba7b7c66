#include "harness/device/runtime.hpp"

#include "harness/job/worker_protocol.hpp"
#include "platform/enum_names.hpp"
#include "platform/process/process.hpp"

namespace tuner::harness {

Runtime& runtime() {
  static const std::unique_ptr<Runtime> chosen =
      environment_variable(worker_protocol::vendor_variable) == name_of(Vendor::amd)
          ? make_hip_runtime()
          : make_cuda_runtime();
  return *chosen;
}

}  // namespace tuner::harness
