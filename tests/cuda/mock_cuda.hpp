#pragma once

#include "platform/installation.hpp"
#include "tests/support/cubins.hpp"
#include "tests/support/sandbox.hpp"

namespace tuner::test {

/// A sandbox in which `tuner` finds the mock of the driver.
struct MockCuda : Sandbox {
  static constexpr const char* right_result = "y[1000] is 1500\n";

  MockCuda() {
    write("blend.cubin", compile(shipped("test-programs/blend.cu")).bytes());
    write("lib/libcuda.so.1", read_file(installation::internal("mock-cuda/libcupti.so.13")));
    std::filesystem::create_symlink("libcuda.so.1", *this / "lib/libcupti.so.13");
  }

  Completion on_gpu_of(int mebibytes, const std::vector<std::string>& arguments) const {
    write("lib/mebibytes", std::to_string(mebibytes));
    return tuner(arguments, {{"LD_LIBRARY_PATH", *this / "lib"}});
  }

  Completion capture(int mebibytes) const {
    return on_gpu_of(mebibytes,
                     {"capture", "-o", "launch", "--",
                      installation::internal("mock-cuda/tuner-cuda-program"), "blend.cubin"});
  }
};

}  // namespace tuner::test
