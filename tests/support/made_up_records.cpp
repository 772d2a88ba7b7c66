#include "tests/support/made_up_records.hpp"

#include <algorithm>

namespace tuner::test {

using namespace tracer;

ProbeTable two_roles() {
  using enum PhaseKind;
  ProbeTable table;
  table.site_offsets = {0, 0x100, 0x110, 0x120, 0x200, 0x210, 0x300};
  table.phases = {{1, 2, data_wait, "wait data"},
                  {2, 3, tensor_issue, "issue mma-ss", true},
                  {3, 1, softmax, "softmax"},
                  {3, 6, memory, "store"},
                  {4, 5, buffer_wait, "wait free buffer"},
                  {5, 4, load_issue, "issue loads", false, true},
                  {5, 6, load_issue, "issue loads", false, true},
                  {0, 1, math, "start"},
                  {0, 4, math, "start"},
                  {1, 3, math, "short cut"}};
  table.records = {{0, 1, false, {}},
                   {3,
                    3,
                    false,
                    {{entry_tag, {{7, 1}, {0, 2}, {1, 3}}},
                     {consumer_tag, {{2, 1}, {0, 2}, {1, 3}}},
                     {consumer_tag, {{2, 1}, {9, 3}}}}},
                   {5, 2, false, {{entry_tag, {{8, 1}, {4, 2}}}, {producer_tag, {{5, 1}, {4, 2}}}}},
                   {6, 1, true, {{consumer_tag, {{3, 1}}}, {producer_tag, {{6, 1}}}}}};
  return table;
}

Ring ring_of(std::uint32_t tag, std::uint32_t turns, std::uint32_t clock, std::uint32_t sm,
             std::uint32_t ns, std::uint32_t slots) {
  Ring ring(std::size_t{slots} * 16);
  const auto write = [&](std::uint32_t number, const Ring& words) {
    std::ranges::copy(words, ring.begin() + std::ptrdiff_t{number % slots} * 16);
  };
  const std::uint32_t entry = clock;
  for (std::uint32_t turn = 0; turn < turns; ++turn, clock += 1000) {
    write(turn + 1, {tag, clock + 1, clock + 101, clock + 301});
  }
  write(0, {exit_tag, clock, 0, 0, ns + turns * 1000, 7, (turns + 1) * 64, sm, entry, ns});
  return ring;
}

RecordSource source_of(const Ring& words, std::uint32_t sm_count) {
  const auto read = [words](const Rows& rows, std::span<std::uint32_t> to) {
    for (std::size_t at = 0; at < to.size(); ++at) {
      const std::size_t from =
          (rows.address + at * 4 / rows.row_bytes * rows.pitch_bytes + at * 4 % rows.row_bytes) / 4;
      if (from >= words.size()) return false;
      to[at] = words[from];
    }
    return true;
  };
  return {read, {}, sm_count};
}

Trace summarise(const std::vector<Ring>& warps, std::uint32_t warps_per_block,
                std::uint32_t sm_count) {
  Ring all;
  for (const Ring& ring : warps) all.insert(all.end(), ring.begin(), ring.end());
  const auto count = static_cast<std::uint32_t>(warps.size());
  return read_records(two_roles(),
                      {{{count / warps_per_block, 1, 1}, {32 * warps_per_block, 1, 1}},
                       count,
                       static_cast<std::uint32_t>(warps.front().size() * 4),
                       0},
                      source_of(all, sm_count), {.block_times = 100});
}

}  // namespace tuner::test
