// `tuner-made-up-trace RECORDS [FILE]` summarises so many made-up records, as `tuner trace` would,
// and prints the report. With a file, every step is kept and written there instead.
#include <algorithm>
#include <iostream>
#include <limits>

#include "tests/support/made_up_records.hpp"
#include "tracer/report/text.hpp"
#include "tracer/trace/trace_file.hpp"

namespace {

using namespace tuner;
using namespace tuner::test;
using namespace tuner::tracer;

constexpr std::uint32_t sms = 132;
constexpr std::uint32_t warps_in_block = 12;
constexpr std::uint32_t slots = 256;

/// Rings are made as they are read. The real ones lie in the GPU's memory, not in ours.
bool read_rings(const Rows& rows, std::span<std::uint32_t> words) {
  for (std::uint64_t row = 0; row < rows.count; ++row) {
    const auto warp = static_cast<std::uint32_t>(rows.address / rows.pitch_bytes + row);
    const std::uint32_t block = warp / warps_in_block;
    const std::uint32_t start = block / sms * (slots + 1) * 1000 + warp % warps_in_block * 83;
    const Ring ring = ring_of(warp % warps_in_block == 0 ? producer_tag : consumer_tag, slots - 1,
                              start, block % sms, start, slots);
    std::ranges::copy(std::span(ring).first(rows.row_bytes / 4),
                      words.subspan(row * rows.row_bytes / 4).begin());
  }
  return true;
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): a benchmark may abort.
int main(int count, char** words) {
  if (count < 2) return 2;
  const auto blocks = static_cast<std::uint32_t>(std::stoul(words[1]) / slots / warps_in_block + 1);
  Retention retention = full_retention;
  if (count > 2) retention.blocks = std::numeric_limits<std::uint64_t>::max();
  ProbeTable table = two_roles();
  table.phases[1].facts.mma_cycles = 128;
  table.phases[1].facts.mma_flops = 131072;
  const RingLayout rings{
      {{blocks, 1, 1}, {32 * warps_in_block, 1, 1}}, blocks * warps_in_block, slots * 64, 0};
  Trace trace = read_records(table, rings, {read_rings, {}, sms}, retention);
  trace.kernel = "made up";
  if (count > 2) {
    write_file(words[2], write_trace(trace));
  } else {
    std::cout << describe(explain(trace));
  }
}
