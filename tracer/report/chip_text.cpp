#include "tracer/report/chip_text.hpp"

#include <fmt/core.h>

namespace tuner::tracer {
namespace {

std::string or_unknown(std::optional<std::uint32_t> number) {
  return number ? std::to_string(*number) : "unknown";
}

/// "0-1 16-17".
std::string in_ranges(const std::vector<std::uint32_t>& ids) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < ids.size(); first = ++last) {
    while (last + 1 < ids.size() && ids[last + 1] == ids[last] + 1) ++last;
    text += first == last ? fmt::format(" {}", ids[first])
                          : fmt::format(" {}-{}", ids[first], ids[last]);
  }
  return text;
}

std::string latency_row(const char* access, const Latency& latency) {
  return fmt::format("  {:<18} {:>5} {:>8}\n", access, latency.near_cycles,
                     or_unknown(latency.far_cycles));
}

std::string describe_pages(const Chip& chip) {
  if (!chip.atomic.far_cycles) return "No partitions of L2 could be told apart.\n";
  const std::string text = fmt::format(
      "To learn which partition holds a line, time an atomic on it: one that takes under about {}\n"
      "cycles is in the SM's own.",
      (chip.atomic.near_cycles + *chip.atomic.far_cycles) / 2);
  if (!chip.partition_mask) return text + " No rule was found for the other lines of its page.\n";
  return text + fmt::format(
                    " One line settles its page of {} MiB: another line has the same\n"
                    "partition if their addresses differ in an even number of the bits {:#x}.\n",
                    Chip::page_bytes >> 20, *chip.partition_mask);
}

}  // namespace

std::string describe(const Chip& chip) {
  std::string text = fmt::format("{}, card {}: {} SMs\n\n  group    partition  count  SMs\n",
                                 chip.gpu, chip.card, chip.sms.size());
  for (const SmGroup& each : chip.groups()) {
    text += fmt::format("  {:<8} {:<10} {:>5} {}\n", or_unknown(each.group),
                        or_unknown(each.partition), each.sms.size(), in_ranges(each.sms));
  }
  return text + "\n  SM cycles           near      far\n" + latency_row("atomic", chip.atomic) +
         latency_row("load from L2", chip.l2) + latency_row("load from memory", chip.memory) +
         '\n' + describe_pages(chip);
}

std::string describe(const ChipUse& use) {
  std::string text = "  group    partition  SMs used  blocks  ends at, us  time for a step\n";
  for (const GpcUse& each : use.groups) {
    text +=
        fmt::format("  {:<8} {:<10} {:>2} of {:>2} {:>7} {:>12.1f}  {}\n",
                    or_unknown(each.place.group), or_unknown(each.place.partition), each.sms_used,
                    each.place.sms.size(), each.blocks, static_cast<double>(each.end_ns) / 1000,
                    each.slowness ? fmt::format("{:+.1f}%", 100 * (*each.slowness - 1)) : "-");
  }
  return text;
}

}  // namespace tuner::tracer
