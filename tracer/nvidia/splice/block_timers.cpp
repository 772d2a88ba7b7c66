#include "tracer/nvidia/splice/block_timers.hpp"

#include <bit>
#include <cstddef>

#include "tracer/nvidia/isa/encoder.hpp"

namespace tuner::tracer::nvidia {
namespace {

using namespace sass;

/// The cursor holds the address of the block's record, the entry time and, in place of the byte
/// count, the SM.
class BlockTimerWriter {
 public:
  BlockTimerWriter(const SplicePlan& plan, const LaunchShape& shape, const BlockSample& sample)
      : plan_(plan),
        chip_(plan.architecture),
        cursor_(plan.cursor),
        shape_(shape),
        sample_(sample) {}

  Insertions write() const {
    Insertions insertions{{{0, Site::Arrivals::from_above}, start_up()}};
    for (const SitePlan& site : plan_.sites) {
      if (site.site.arrivals != Site::Arrivals::exiting || !site.flush) continue;
      insertions[site.site] = at_exit(plan_.code[site.site.instruction].word, site.flush->scratch);
    }
    return insertions;
  }

 private:
  Word keep(std::uint32_t number, Register from) const {
    return cursor_.uniform ? move(chip_, Uniform{number}, from) : move(Register{number}, from);
  }

  Word fetch(Register to, std::uint32_t number) const {
    return cursor_.uniform ? move(to, Uniform{number}) : move(to, Register{number});
  }

  /// Every warp runs this before its own first instruction. So all slow reads start together, and
  /// the cursor is filled while the comparison's result is on its way to the branch.
  std::vector<Word> start_up() const {
    constexpr std::uint32_t is_sampled = 0;
    const Register block{0};
    const Register sm{1};
    const Register low{2};
    const Register high{3};
    const auto [x, y, z] = shape_.grid;
    std::vector words{read_special(block, Special::block_x), read_special(sm, Special::sm)};
    if (y > 1) words.push_back(read_special(high, Special::block_y));
    words.push_back(read_timer(low, Special::global_time_low));
    words.push_back(keep(cursor_.entry_time, low));
    if (z > 1) words.push_back(read_special(low, Special::block_z));
    if (y > 1) words.push_back(multiply_add(block, high, x, block));
    if (z > 1) words.push_back(multiply_add(block, low, x * y, block));

    Register position = block;
    if (sample_.last_block > 0) {
      words.push_back(move(low, sample_.last_block));
      words.push_back(multiply_add(low, block, minus_one, low));
      position = low;
    }
    if (sample_.end_position < shape_.blocks()) {
      words.push_back(minimum(low, position, sample_.end_position));
      position = low;
    }
    words.push_back(multiply_add(low, position, sample_.rate, zero));
    words.push_back(keep(cursor_.bytes_written, sm));
    if (sample_.watched_blocks > 0) {
      static_assert(BlockSample::watched_sm == 0);
      constexpr std::uint32_t is_early = 1;
      words.push_back(compare_below(is_early, block, sample_.watched_blocks));
      words.push_back(compare_below(is_early, sm, 1, is_early, Combine::both));
      words.push_back(compare_below(is_sampled, low, sample_.rate, is_early, Combine::either));
    } else {
      words.push_back(compare_below(is_sampled, low, sample_.rate));
    }
    words.push_back(move(low, static_cast<std::uint32_t>(sample_.records_address)));
    words.push_back(move(high, static_cast<std::uint32_t>(sample_.records_address >> 32)));
    words.push_back(multiply_add_wide(low, block, sizeof(BlockRecord), low));
    words.push_back(keep(cursor_.address_pair, low));
    words.push_back(keep(cursor_.address_pair + 1, high));
    words.push_back(branch_placeholder(is_sampled, plan_.scoreboard));
    return words;
  }

  /// All exiting lanes store to one address, which makes one request.
  std::vector<Word> at_exit(Word exit, const std::vector<RegisterRun>& scratch) const {
    constexpr std::uint32_t record_words = offsetof(BlockRecord, unused) / 4;
    const RegisterRun run = scratch.front();
    std::vector<Word> words;
    for (std::uint32_t first = 0; first < record_words; first += run.count) {
      const std::uint32_t count = std::min(run.count, record_words - first);
      for (std::uint32_t word = first; word < first + count; ++word) {
        const Register to{run.first + word - first};
        words.push_back(word == 0
                            ? read_timer(to, Special::global_time_low)
                            : fetch(to, word == 1 ? cursor_.entry_time : cursor_.bytes_written));
      }
      const Store what{{run.first}, std::bit_ceil(count), first * 4};
      words.push_back(cursor_.uniform ? store(chip_, Uniform{cursor_.address_pair}, zero, what)
                                      : store(chip_, Register{cursor_.address_pair}, what));
    }
    for (Word& word : words) word = word.with(field::guard, exit.get(field::guard));
    // The exit's guard may still be in flight.
    words.front() = words.front().with(field::wait_mask, exit.get(field::wait_mask));
    return words;
  }

  const SplicePlan& plan_;
  const Architecture& chip_;
  Cursor cursor_;
  const LaunchShape& shape_;
  const BlockSample& sample_;
};

}  // namespace

Insertions write_block_timers(const SplicePlan& plan, const LaunchShape& shape,
                              const BlockSample& sample) {
  return BlockTimerWriter(plan, shape, sample).write();
}

}  // namespace tuner::tracer::nvidia
