#include "tracer/causes/stall_samples.hpp"

namespace tuner::tracer {

StallSamples::StallSamples(const Sampling& sampling) {
  constexpr double fewest_samples = 200;
  double all = 0;
  for (const StallCount& count : sampling.counts) all += static_cast<double>(count.samples);
  if (all < fewest_samples) return;
  for (const StallCount& count : sampling.counts) {
    by_offset_[count.offset][count.reason] += static_cast<double>(count.samples) / all;
  }
}

const StallSamples::Reasons& StallSamples::reasons_at(const InstructionCounts& row) const {
  static const Reasons none;
  const auto found = by_offset_.find(row.offset);
  return found == by_offset_.end() ? none : found->second;
}

double StallSamples::share_at(const InstructionCounts& row) const {
  double sum = 0;
  for (const auto& [reason, share] : reasons_at(row)) sum += share;
  return sum;
}

double StallSamples::share_at(const InstructionCounts& row, const std::string& reason) const {
  const Reasons& reasons = reasons_at(row);
  return reasons.contains(reason) ? reasons.at(reason) : 0;
}

}  // namespace tuner::tracer
