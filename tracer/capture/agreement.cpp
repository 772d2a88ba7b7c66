#include "tracer/capture/agreement.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "platform/json.hpp"

namespace tuner::tracer {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Distance, words, largest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RelaunchResult::Buffer, address, changed_words, identical,
                                   within_spread, spread, deviation)
TUNER_JSON(RelaunchResult, gpu, microseconds, buffers)

namespace {

constexpr std::size_t word_bytes = 4;
/// A few runs underestimate the spread, and probes changed the timing of the captured launch.
constexpr std::uint64_t spread_factor = 4;

void for_each_different_word(std::string_view first, std::string_view second, const auto& visit) {
  constexpr std::size_t block_bytes = 4096;
  for (std::size_t block = 0; block < first.size(); block += block_bytes) {
    if (first.substr(block, block_bytes) == second.substr(block, block_bytes)) continue;
    for (std::size_t at = block; at < std::min(block + block_bytes, first.size());
         at += word_bytes) {
      const std::string_view one = first.substr(at, word_bytes);
      const std::string_view other = second.substr(at, word_bytes);
      if (one != other) visit(one, other);
    }
  }
}

}  // namespace

Agreement::Agreement(std::string_view before, Bytes captured) : captured_(std::move(captured)) {
  // The rest of an allocation may hold other tensors, of other types.
  constexpr std::size_t sample_bytes = 1 << 16;
  Bytes written;
  for_each_different_word(before, captured_, [&](std::string_view, std::string_view word) {
    ++changed_words_;
    if (written.size() < sample_bytes) written += word;
  });
  type_ = guess_real_type(written);
}

Distance Agreement::distance(std::string_view first, std::string_view second) const {
  Distance found;
  for_each_different_word(first, second, [&](std::string_view one, std::string_view other) {
    ++found.words;
    for (std::size_t at = 0; type_ && at + bytes_of(*type_) <= one.size(); at += bytes_of(*type_)) {
      if (one.substr(at, bytes_of(*type_)) == other.substr(at, bytes_of(*type_))) continue;
      const double gap = std::abs(static_cast<double>(read_real(*type_, one.substr(at))) -
                                  static_cast<double>(read_real(*type_, other.substr(at))));
      // JSON has no infinity.
      constexpr double unbounded = std::numeric_limits<float>::max();
      found.largest = std::max(found.largest, gap < unbounded ? gap : unbounded);
    }
  });
  return found;
}

void Agreement::add_run(Bytes result) {
  const Distance off = distance(captured_, result);
  identical_ = identical_ && off.words == 0;
  if (!deviation_ ||
      std::pair(off.largest, off.words) < std::pair(deviation_->largest, deviation_->words)) {
    deviation_ = off;
  }
  if (!first_run_) {
    first_run_ = std::move(result);
    return;
  }
  const Distance apart = distance(*first_run_, result);
  spread_ = {std::max(spread_.words, apart.words), std::max(spread_.largest, apart.largest)};
}

bool Agreement::is_within_spread() const {
  return deviation().words <= spread_factor * spread_.words &&
         deviation().largest <= spread_factor * spread_.largest;
}

void RelaunchResult::add(std::uint64_t address, const Agreement& agreement) {
  buffers.push_back({address, agreement.changed_words(), agreement.is_identical(),
                     agreement.is_within_spread(), agreement.spread(), agreement.deviation()});
}

}  // namespace tuner::tracer
