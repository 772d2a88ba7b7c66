#include "tracer/records/record_reader.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <stdexcept>
#include <thread>

#include "tracer/records/last_sites.hpp"
#include "tracer/records/timeline.hpp"
#include "tracer/records/unsampled_blocks.hpp"

namespace tuner::tracer {
namespace {

constexpr std::uint64_t bytes_in_one_read = 4U << 20;
constexpr unsigned most_threads = 8;

constexpr std::uint32_t no_sm = ~0U;

/// `sms` holds each block's SM. The kept SMs are those of blocks spread over the first wave.
std::set<std::uint32_t> choose_blocks(const std::vector<std::uint32_t>& sms,
                                      const Retention& retention, std::uint32_t sm_count) {
  const std::size_t wave = std::min<std::size_t>(sms.size(), std::max(sm_count, 1U));
  const std::size_t wanted = std::min<std::size_t>(retention.sms, wave);
  std::map<std::uint32_t, std::uint64_t> room;
  for (std::size_t number = 0; number < wanted; ++number) {
    std::size_t block = number * wave / wanted;
    while (block < sms.size() && (sms[block] == no_sm || room.contains(sms[block]))) ++block;
    if (block < sms.size()) room[sms[block]] = retention.blocks_on_sm;
  }
  std::set<std::uint32_t> blocks;
  for (std::uint32_t block = 0; block < sms.size(); ++block) {
    const auto left = room.find(sms[block]);
    if (left == room.end() || left->second == 0) continue;
    --left->second;
    blocks.insert(block);
  }
  return blocks;
}

/// Keeps the watched SM's blocks if there are any, since a block alone would look as if nothing
/// hid its waits. Otherwise it keeps a few from all over the grid. `sms` holds each ring row's SM.
std::set<std::uint32_t> choose_sampled_blocks(const BlockSample& sample,
                                              const std::vector<std::uint32_t>& blocks,
                                              const std::vector<std::uint32_t>& sms,
                                              const Retention& retention) {
  constexpr std::uint64_t most_spread_blocks = 8;
  const std::uint64_t room = retention.sms * retention.blocks_on_sm;
  std::set<std::uint32_t> kept;
  for (const std::uint32_t block : blocks) {
    if (block < sample.watched_blocks && kept.size() < room &&
        sms.at(sample.ring_row(block)) == BlockSample::watched_sm) {
      kept.insert(block);
    }
  }
  const std::size_t wanted = kept.empty() ? std::min({room, most_spread_blocks, blocks.size()}) : 0;
  for (std::size_t number = 0; number < wanted; ++number) {
    kept.insert(blocks[number * blocks.size() / wanted]);
  }
  return kept;
}

class RecordReader {
 public:
  RecordReader(const ProbeTable& table, const RingLayout& rings, const RecordSource& source)
      : table_(table), rings_(rings), source_(source) {}

  Trace diagnostic() const {
    std::vector<std::uint32_t> words;
    Trace trace;
    const LastSites& found =
        trace.diagnosis.emplace(diagnose(table_, read(0, rings_.rings, rings_.ring_bytes, words)));
    trace.records = rings_.rings - found.warps_not_started;
    return trace;
  }

  Trace timed(const Retention& retention) const {
    TensorMaps maps(source_.parameters, [&](std::uint64_t address, std::size_t bytes) {
      std::vector<std::uint32_t> words(bytes / 4);
      return source_.read({address, bytes, bytes, 1}, words)
                 ? Bytes(reinterpret_cast<const char*>(words.data()), bytes)
                 : Bytes();
    });
    Trace trace =
        rings_.sample ? read_sample(*rings_.sample, retention, maps) : read_all(retention, maps);
    // Elsewhere, more steps need not mean more work.
    if (trace.block_sample || !table_.counts_iterations) {
      for (BlockTimes& block : trace.block_times) block.steps = 0;
    }
    normalise_timeline(trace, source_.sm_count);
    trace.block_times.resize(std::min(trace.block_times.size(), retention.block_times));
    return trace;
  }

 private:
  Trace read_sample(const BlockSample& sample, const Retention& retention, TensorMaps& maps) const {
    const std::vector<BlockRecord> records = read_block_records(sample);
    const auto [used, sms] = read_heads();
    std::vector<std::uint32_t> blocks;
    std::uint64_t unfinished = 0;
    for (std::uint32_t block = 0; block < records.size(); ++block) {
      if (records[block].is_written()) continue;
      if (sample.is_spread(block) || block < sample.watched_blocks) {
        blocks.push_back(block);
      } else {
        ++unfinished;
      }
    }
    const std::set<std::uint32_t> kept_blocks =
        choose_sampled_blocks(sample, blocks, sms, retention);
    const std::uint32_t warps_per_block = rings_.shape.warps_per_block();
    Summariser summariser(table_, rings_, source_.tick_ns, retention, kept_blocks, maps);
    std::vector<std::uint32_t> storage;
    for (const std::uint32_t block : blocks) {
      const Words words = read(std::uint64_t{sample.ring_row(block)} * warps_per_block,
                               warps_per_block, used, storage);
      for (std::uint32_t warp = 0; warp < warps_per_block; ++warp) {
        summariser.add_warp(std::uint64_t{block} * warps_per_block + warp,
                            words.subspan(warp * used / 4, used / 4));
      }
    }
    Trace trace = std::move(summariser).finish();
    trace.lost_records += unfinished * warps_per_block;
    add_unsampled_blocks(trace, sample, records, source_.tick_ns);
    return trace;
  }

  std::vector<BlockRecord> read_block_records(const BlockSample& sample) const {
    constexpr std::size_t batch = bytes_in_one_read / sizeof(BlockRecord);
    std::vector<BlockRecord> records(rings_.shape.blocks());
    for (std::size_t first = 0; first < records.size(); first += batch) {
      const std::uint64_t bytes = std::min(batch, records.size() - first) * sizeof(BlockRecord);
      if (!source_.read({sample.records_address + first * sizeof(BlockRecord), bytes, bytes, 1},
                        {reinterpret_cast<std::uint32_t*>(&records[first]), bytes / 4})) {
        throw std::runtime_error("its records cannot be read");
      }
    }
    return records;
  }

  Trace read_all(const Retention& retention, TensorMaps& maps) const {
    const auto [used, sms] = read_heads();
    const std::set<std::uint32_t> kept_blocks = choose_blocks(sms, retention, source_.sm_count);
    const std::uint64_t warps_per_block = rings_.shape.warps_per_block();
    const std::uint64_t batch =
        std::max<std::uint64_t>(bytes_in_one_read / used / warps_per_block, 1) * warps_per_block;
    std::atomic<std::uint64_t> next = 0;
    const auto work = [&, used = used] {
      Summariser summariser(table_, rings_, source_.tick_ns, retention, kept_blocks, maps);
      std::vector<std::uint32_t> storage;
      for (std::uint64_t first = 0; (first = next.fetch_add(batch)) < rings_.rings;) {
        const std::uint64_t count = std::min(batch, rings_.rings - first);
        const Words words = read(first, count, used, storage);
        for (std::uint64_t warp = 0; warp < count; ++warp) {
          summariser.add_warp(first + warp, words.subspan(warp * used / 4, used / 4));
        }
      }
      return summariser;
    };
    const std::uint64_t threads =
        std::min<std::uint64_t>(rings_.rings / batch + 1,
                                std::clamp(std::thread::hardware_concurrency(), 1U, most_threads));
    std::vector<std::future<Summariser>> others;
    while (others.size() + 1 < threads) others.push_back(std::async(std::launch::async, work));
    Summariser all = work();
    for (std::future<Summariser>& other : others) all.merge(other.get());
    return std::move(all).finish();
  }

  Words read(std::uint64_t first, std::uint64_t count, std::uint64_t bytes_each,
             std::vector<std::uint32_t>& storage) const {
    storage.resize(count * bytes_each / 4);
    const Rows rows{rings_.address + first * rings_.ring_bytes, rings_.ring_bytes, bytes_each,
                    count};
    if (!source_.read(rows, storage)) throw std::runtime_error("its records cannot be read");
    return storage;
  }

  struct Heads {
    std::uint64_t used_bytes;        ///< In the fullest ring. Most of the buffer is empty.
    std::vector<std::uint32_t> sms;  ///< The SM of each block that has a row of rings.
  };

  Heads read_heads() const {
    constexpr std::size_t head_words = record_word::sm + 1;
    constexpr std::uint64_t batch = bytes_in_one_read / head_words / 4;
    const std::uint32_t slot = slot_bytes(table_.kind, table_.lanes);
    std::uint32_t used = slot;
    std::vector<std::uint32_t> sms;
    std::vector<std::uint32_t> storage;
    for (std::uint64_t warp = 0; warp < rings_.rings; ++warp) {
      if (warp % batch == 0) {
        read(warp, std::min(batch, rings_.rings - warp), head_words * 4, storage);
      }
      const Words head = Words(storage).subspan(warp % batch * head_words);
      used = std::max(used, std::min(head[record_word::bytes_written], rings_.ring_bytes));
      if (warp % rings_.shape.warps_per_block() == 0) {
        sms.push_back(head[record_word::tag] == 0 ? no_sm : head[record_word::sm]);
      }
    }
    return {std::uint64_t{used / slot} * slot, sms};
  }

  const ProbeTable& table_;
  const RingLayout& rings_;
  const RecordSource& source_;
};

}  // namespace

Trace read_records(const ProbeTable& table, const RingLayout& rings, const RecordSource& source,
                   const Retention& retention) {
  const RecordReader reader(table, rings, source);
  Trace trace = table.kind == ProbeKind::diagnostic ? reader.diagnostic() : reader.timed(retention);
  trace.probes = table.kind;
  trace.blocks = rings.shape.blocks();
  trace.warps_per_block = rings.shape.warps_per_block();
  trace.cluster_blocks = rings.shape.cluster_blocks;
  trace.lanes = table.lanes;
  trace.sites = static_cast<std::uint32_t>(table.site_offsets.size());
  if (!rings.sample) trace.lost_records += rings.shape.warps() - rings.rings;
  return trace;
}

Trace read_records(const ProbedBinary& kernel, const RecordSource& source,
                   const Retention& retention) {
  Trace trace = read_records(kernel.table, kernel.rings, source, retention);
  trace.kernel = kernel.kernel;
  trace.binary_sha256 = kernel.original_sha256;
  trace.amd_target = kernel.amd_target;
  trace.preserved_percent = kernel.preserved_percent;
  trace.registers_added = kernel.registers_added;
  trace.sites_dropped = kernel.sites_dropped;
  trace.occupancy_lost_percent = kernel.resident_warps.lost_percent();
  if (retention.listing) trace.listing = kernel.listing;
  return trace;
}

}  // namespace tuner::tracer
