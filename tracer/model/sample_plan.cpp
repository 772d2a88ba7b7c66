#include "tracer/model/sample_plan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

namespace tuner::tracer {
namespace {

constexpr std::uint64_t fewest_sampled_blocks = 24;
constexpr std::uint64_t most_sampled_blocks = 128;
constexpr std::uint64_t blocks_for_each_sampled = 64;
/// The probes compare block indices as positive floats.
constexpr std::uint64_t most_blocks = std::uint64_t{1} << 30;

constexpr std::uint64_t largest_ring_bytes = 64U << 20;
/// This holds 2,048 records, which is more loop iterations than nearly all blocks run.
constexpr std::uint64_t ample_ring_bytes = 128U << 10;
constexpr std::uint64_t scant_ring_bytes = 32U << 10;
constexpr std::uint64_t most_watched_waves = 4;

/// Sites are numbered in the order of the code, so every loop has a phase that leads back.
std::uint64_t useful_ring_bytes(const ProbeTable& table) {
  const bool has_loop = std::ranges::any_of(
      table.phases, [](const Phase& phase) { return phase.to_site <= phase.from_site; });
  if (has_loop) return largest_ring_bytes;
  // The lanes of a diverged warp can each write every record.
  const auto flushes = std::ranges::count(table.records, false, &RecordForm::exits);
  return std::bit_ceil(slot_bytes(table.kind, table.lanes) *
                       (1 + table.lanes * static_cast<std::uint64_t>(flushes - 1)));
}

/// A sampled block is slower, and in the last waves the launch would wait for it. `memory` probes
/// can make it several times as slow.
std::uint64_t last_sampled_block(ProbeKind kind, std::uint64_t blocks, std::uint64_t wave_blocks) {
  if (kind == ProbeKind::memory) {
    const std::uint64_t late = std::min(blocks, 4 * wave_blocks);
    return std::max(blocks - late, std::min(blocks, wave_blocks));
  }
  return blocks >= 4 * wave_blocks ? blocks - wave_blocks : blocks;
}

/// A block's work often depends on its index modulo a side of the grid, or a power of two. This is
/// the furthest that the sample's mean lies from the middle of such a period, as a share of it.
double bias_of(const BlockSample& sample, const LaunchShape& shape) {
  std::vector<std::uint64_t> periods{shape.grid[0], std::uint64_t{shape.grid[0]} * shape.grid[1]};
  for (std::uint64_t period = 2; shape.blocks() % period == 0; period *= 2) {
    periods.push_back(period);
  }
  double worst = 0;
  for (const std::uint64_t period : periods) {
    double sum = 0;
    std::uint64_t count = 0;
    for (std::uint64_t block = 0; block < sample.end_position;
         block = ((++count << 32) + sample.rate - 1) / sample.rate) {
      sum += (static_cast<double>(block % period) + 0.5) / static_cast<double>(period);
    }
    if (period < shape.blocks()) {
      worst = std::max(worst, std::abs(sum / static_cast<double>(count) - 0.5));
    }
  }
  return worst;
}

/// A block with `memory` probes costs several blocks' time, and a few show the pattern of accesses.
std::uint64_t sample_size(ProbeKind kind, std::uint64_t blocks) {
  if (kind == ProbeKind::memory) {
    return std::clamp<std::uint64_t>(blocks / (2 * blocks_for_each_sampled), 4,
                                     most_sampled_blocks);
  }
  return std::clamp(blocks / blocks_for_each_sampled, fewest_sampled_blocks, most_sampled_blocks);
}

BlockSample choose_spread(const LaunchShape& shape, std::uint64_t count, std::uint64_t end_block) {
  constexpr int candidates = 32;
  const double share = std::min(static_cast<double>(count) / static_cast<double>(end_block), 0.5);
  BlockSample best;
  double least_bias = 1;
  for (int number = 0; number < candidates; ++number) {
    BlockSample sample{.rate = static_cast<std::uint32_t>(
                           std::ldexp(share * (1 + 0.25 * number / candidates), 32)),
                       .end_position = static_cast<std::uint32_t>(end_block)};
    while (sample.is_spread(sample.end_position)) ++sample.end_position;
    if (const double bias = bias_of(sample, shape); bias < least_bias) {
      least_bias = bias;
      best = sample;
    }
  }
  return best;
}

/// A persistent kernel fills the chip once, and loops over tiles around its main loop.
bool is_persistent(const ProbeTable& table, const RingLayout& full) {
  const auto encloses_loop = [&](const Phase& outer) {
    return std::ranges::any_of(table.phases, [&](const Phase& inner) {
      return outer.to_site < inner.to_site && inner.to_site <= inner.from_site &&
             inner.from_site <= outer.from_site;
    });
  };
  const std::uint64_t blocks = full.shape.blocks();
  const std::uint64_t sms = full.sms;
  // Clusters can leave a few SMs unused.
  return 10 * blocks >= 9 * sms && blocks <= sms * full.blocks_on_sm &&
         std::ranges::any_of(table.phases, encloses_loop);
}

/// On an H100, the few blocks that ran the second body of a 79 KB kernel lived 8% longer, while all
/// blocks together paid 3% for the same probes. The likely cause is the shared instruction cache.
bool has_long_code(const ProbeTable& table) {
  constexpr std::uint32_t longest_bytes = 64U << 10;
  return std::ranges::any_of(table.site_offsets,
                             [](std::uint32_t offset) { return offset > longest_bytes; });
}

/// Unless the tiles divide evenly, the last blocks have one tile fewer, so the launch does not wait
/// for their probes. Eight of the last 13 include each rank of a cluster.
BlockSample last_blocks(const LaunchShape& shape) {
  return {.rate = static_cast<std::uint32_t>(std::ldexp(0.61, 32)),
          .end_position = 13,
          .last_block = static_cast<std::uint32_t>(shape.blocks() - 1)};
}

/// The block records come first in the memory of `full`, and the rings after them.
std::optional<RingLayout> fit_sample(const ProbeTable& table, const RingLayout& full,
                                     BlockSample sample) {
  const std::uint64_t room_bytes = (std::uint64_t{full.rings} + 1) * full.ring_bytes;
  const std::uint64_t records_bytes = full.shape.blocks() * sizeof(BlockRecord);
  const std::uint64_t rings = std::uint64_t{sample.rows()} * full.shape.warps_per_block();
  const std::uint64_t ring_bytes =
      std::min(std::bit_floor((room_bytes - std::min(room_bytes, records_bytes)) / (rings + 2)),
               useful_ring_bytes(table));
  if (ring_bytes < slot_bytes(table.kind, table.lanes)) return std::nullopt;
  sample.records_address = full.address;
  RingLayout layout = full;
  layout.rings = static_cast<std::uint32_t>(rings);
  layout.ring_bytes = static_cast<std::uint32_t>(ring_bytes);
  layout.sample = sample;
  return layout.placed_in(full.address + records_bytes);
}

}  // namespace

std::optional<RingLayout> plan_sample(const ProbeTable& table, const RingLayout& full) {
  const std::uint64_t blocks = full.shape.blocks();
  const std::uint64_t wave_blocks = std::uint64_t{full.sms} * full.blocks_on_sm;
  if (table.kind == ProbeKind::diagnostic || wave_blocks == 0 || blocks > most_blocks ||
      blocks < 2 * fewest_sampled_blocks) {
    return std::nullopt;
  }
  if (is_persistent(table, full) && !has_long_code(table)) {
    return fit_sample(table, full, last_blocks(full.shape));
  }
  const std::uint64_t wanted_bytes = std::min(useful_ring_bytes(table), ample_ring_bytes);
  // With one block on each SM, the slowest ends the launch, so a sample would save no time.
  if (blocks <= full.sms && full.rings == full.shape.warps() && full.ring_bytes >= wanted_bytes) {
    return std::nullopt;
  }
  BlockSample sample = choose_spread(full.shape, sample_size(table.kind, blocks),
                                     last_sampled_block(table.kind, blocks, wave_blocks));

  // One block's MMAs hide another's waits, and only the records of a whole SM show that.
  const bool shares_tensor_cores =
      full.blocks_on_sm > 1 && blocks > full.sms &&
      std::ranges::any_of(table.phases, [](const Phase& phase) {
        return phase.facts.mma_flops > 0 || phase.facts.has_unsized_mma;
      });
  for (std::uint64_t waves = shares_tensor_cores ? most_watched_waves : 0; waves > 0; --waves) {
    sample.watched_blocks = static_cast<std::uint32_t>(
        std::min<std::uint64_t>(waves * wave_blocks, sample.end_position));
    const auto layout = fit_sample(table, full, sample);
    if (layout && layout->ring_bytes >=
                      std::min(wanted_bytes, waves > 1 ? ample_ring_bytes : scant_ring_bytes)) {
      return layout;
    }
  }
  sample.watched_blocks = 0;
  return fit_sample(table, full, sample);
}

RingLayout with_smallest_rings(const ProbeTable& table, RingLayout full) {
  if (table.kind == ProbeKind::diagnostic) return full;
  full.ring_bytes = static_cast<std::uint32_t>(
      std::min<std::uint64_t>(full.ring_bytes, useful_ring_bytes(table)));
  return full;
}

}  // namespace tuner::tracer
