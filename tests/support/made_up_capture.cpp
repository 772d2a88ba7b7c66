#include "tests/support/made_up_capture.hpp"

#include <bit>
#include <random>

#include "tests/support/cubins.hpp"
#include "tests/support/sandbox.hpp"
#include "tracer/capture/capture_folder.hpp"

namespace tuner::test {

std::vector<float> normal_values(std::size_t count, std::uint32_t seed) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  std::vector<float> values(count);
  for (float& value : values) value = normal(random);
  return values;
}

MadeUpCapture::MadeUpCapture() : before(normal_values(3 * elements, 1)), after(before) {
  constexpr float share = 0.5F;
  for (std::size_t at = 0; at < elements; ++at) after[elements + at] += share * before[at];
  capture.kernel = "blend";
  capture.cubin = compile(shipped("test-programs/blend.cu")).bytes();
  capture.launch.grid = {elements / 256, 1, 1};
  capture.launch.block = {256, 1, 1};
  capture.parameters = bytes_of_values(std::vector<std::uint64_t>{
      address, address + 4 * elements, elements << 32 | std::bit_cast<std::uint32_t>(share)});
  capture.arguments = {{0, 8}, {8, 8}, {16, 4}, {20, 4}};
  capture.buffers = {{{address, 4 * before.size()}, tracer::Clue::argument, true}};
  capture.gpu = "a made-up GPU";
  capture.sm_version = 90;
}

void MadeUpCapture::save(const Path& folder) const {
  const tracer::CaptureWriter writer(folder);
  tracer::Capture stored = capture;
  stored.buffers.at(0).before = {writer.add_chunk(bytes_of_values(before))};
  stored.buffers.at(0).after = {writer.add_chunk(bytes_of_values(after))};
  writer.finish(stored);
}

}  // namespace tuner::test
