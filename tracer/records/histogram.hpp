#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace tuner::tracer {

/// Gives quantiles of millions of durations from a few kilobytes. Values below 128 are exact; above
/// that, each power of two has 64 buckets.
class Histogram {
 public:
  void add(std::uint32_t value) {
    const std::uint32_t dropped_bits = std::max<std::uint32_t>(std::bit_width(value), 7) - 7;
    const std::size_t bucket = dropped_bits * steps + (value >> dropped_bits);
    if (bucket >= buckets_.size()) buckets_.resize(bucket + 1);
    ++buckets_[bucket];
    ++count_;
    total_ += value;
    max_ = std::max(max_, value);
  }

  void add(const Histogram& other) {
    buckets_.resize(std::max(buckets_.size(), other.buckets_.size()));
    for (std::size_t bucket = 0; bucket < other.buckets_.size(); ++bucket) {
      buckets_[bucket] += other.buckets_[bucket];
    }
    count_ += other.count_;
    total_ += other.total_;
    max_ = std::max(max_, other.max_);
  }

  std::uint64_t count() const { return count_; }
  std::uint64_t total() const { return total_; }
  std::uint32_t max() const { return max_; }

  /// The lower edge of the bucket that holds the quantile.
  std::uint32_t quantile(double fraction) const {
    std::uint64_t seen = 0;
    for (std::uint32_t bucket = 0; bucket < buckets_.size(); ++bucket) {
      seen += buckets_[bucket];
      if (seen == 0 || static_cast<double>(seen) < fraction * static_cast<double>(count_)) continue;
      const std::uint32_t dropped_bits = std::max(bucket / steps, 1U) - 1;
      return (bucket - dropped_bits * steps) << dropped_bits;
    }
    return max_;
  }

  /// Returns `count + 1` evenly spaced quantiles, from the minimum to the maximum.
  std::vector<std::uint32_t> quantiles(std::uint32_t count) const {
    std::vector<std::uint32_t> values(count + 1, max_);
    for (std::uint32_t step = 0; step < count; ++step) {
      values[step] = quantile(static_cast<double>(step) / count);
    }
    return values;
  }

 private:
  static constexpr std::uint32_t steps = 64;

  std::vector<std::uint64_t> buckets_;
  std::uint64_t count_ = 0;
  std::uint64_t total_ = 0;
  std::uint32_t max_ = 0;
};

}  // namespace tuner::tracer
