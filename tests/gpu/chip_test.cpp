#include <set>

#include "tests/support/catch.hpp"
#include "tests/support/sandbox.hpp"

namespace tuner::test {
namespace {

TEST_CASE("two surveys of a chip give the same map", "[gpu]") {
  skip_without_hopper();
  const Sandbox sandbox;
  const Json first = sandbox.tuner_json({"topology"});
  const Json second = sandbox.tuner_json({"topology"});
  CHECK(first["sms"] == second["sms"]);
  CHECK(first["partition_mask"] == second["partition_mask"]);
  std::set<std::pair<Json, Json>> places;
  std::set<Json> groups;
  for (const Json& sm : first["sms"]) {
    CHECK(sm["partition"].is_number());
    if (sm["group"].is_null()) continue;
    places.emplace(sm["group"], sm["partition"]);
    groups.insert(sm["group"]);
  }
  // Clusters and latencies are independent witnesses, and no GPC lies in both halves.
  CHECK(groups.size() >= 7);
  CHECK(places.size() == groups.size());
}

TEST_CASE("a kernel gets the chip's map, and its report says what its clusters cost", "[gpu]") {
  skip_without_hopper();
  const Sandbox sandbox;
  sandbox.write("kernel.cu", R"(#include <tuner/v1/candidate.hpp>
    extern "C" __global__ void saxpy(const float* x, const float* y, float* z, int64_t count,
                                     const __grid_constant__ tuner::ChipMap chip) {
      for (int64_t at = blockIdx.x * 1024 + threadIdx.x; at < count; at += gridDim.x * 1024) {
        z[at] = chip.partitions * x[at] + y[at];
      }
    }
    tuner::Plan plan(const tuner::Shape& shape, const tuner::Knobs&, const tuner::Device&) {
      return {.launches = {{.kernel = "saxpy", .grid = {1024}, .block = {1024}, .cluster = {8},
                            .arguments = {tuner::Pointer{"x"}, tuner::Pointer{"y"}, tuner::Pointer{"z"},
                                          tuner::scalar(shape["count"]), tuner::Chip{}}}}};
    })");
  sandbox.tuner_json({"judge", "saxpy", "kernel.cu", "-o", "out"});
  CHECK_THAT(sandbox.tuner({"report", "out"}).out,
             has("those of 8 blocks reach only") && has("time for a step"));
}

}  // namespace
}  // namespace tuner::test
