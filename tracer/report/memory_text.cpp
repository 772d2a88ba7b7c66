#include "tracer/report/memory_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "platform/enum_names.hpp"
#include "platform/text.hpp"

namespace tuner::tracer {
namespace {

constexpr std::size_t maps_shown = 6;

std::string stride_text(const std::optional<Stride>& stride) {
  if (!stride) return "";
  return stride->share < 0.5 ? "irregular" : fmt::format("{:+}", stride->bytes);
}

std::string describe_access(const AccessOrder& order) {
  const AccessTotals& access = *order.access;
  const double sectors = static_cast<double>(access.sectors) /
                         static_cast<double>(std::max<std::uint64_t>(access.count, 1));
  return fmt::format("  {:#06x} {:<22.22} {:>9} {:>11} {:>7} {:>9} {:>10}  {:#x}-{:#x}{}\n",
                     access.offset, access.instruction, access.count, describe_bytes(access.bytes),
                     sectors > 0 ? fmt::format("{:.1f}", sectors) : "",
                     stride_text(order.across_lanes), stride_text(order.along_warp),
                     access.lowest_address, access.highest_address,
                     access.undecoded > 0 ? fmt::format(", {} unknown", access.undecoded) : "");
}

}  // namespace

std::string describe_memory(const Trace& trace, const MemoryUse& use, std::size_t most_rows) {
  std::string text = "\nMemory\n";
  if (use.orders.empty()) return text + "  no access to global memory\n";
  for (const Traffic& traffic : use.traffic) {
    if (trace.block_sample) {
      text +=
          fmt::format("  {}s ask for {}; those of the sample reach {}, each sector {:.1f} times\n",
                      name_of(traffic.footprint.direction), describe_bytes(traffic.bytes_asked),
                      describe_bytes(traffic.footprint.bytes), traffic.reuse());
      continue;
    }
    text +=
        fmt::format("  {}s ask for {} in a footprint of {}{}, and reach each sector {:.1f} times\n",
                    name_of(traffic.footprint.direction), describe_bytes(traffic.bytes_asked),
                    traffic.footprint.whole ? "" : "more than ",
                    describe_bytes(traffic.footprint.bytes), traffic.reuse());
  }
  if (use.repeated_on_sm_share > 0) {
    text +=
        fmt::format("  {:.0f}% of kept loads repeat one on their SM, a median of {} cycles later\n",
                    100 * use.repeated_on_sm_share, use.median_repeat_cycles);
  }
  std::vector<AccessOrder> shown = use.orders;
  std::ranges::stable_sort(shown, std::greater(),
                           [](const AccessOrder& each) { return each.access->bytes; });
  shown.resize(std::min(shown.size(), most_rows));
  std::ranges::sort(shown, {}, [](const AccessOrder& each) { return each.access->offset; });
  text += fmt::format("  {:<29} {:>9} {:>11} {:>7} {:>9} {:>10}  addresses\n", "access", "count",
                      "size", "sectors", "next lane", "next time");
  for (const AccessOrder& order : shown) text += describe_access(order);
  if (shown.size() < use.orders.size()) {
    text += fmt::format("  and {} that move less\n", use.orders.size() - shown.size());
  }
  for (const TensorMap& map :
       std::span(trace.tensor_maps).first(std::min(maps_shown, trace.tensor_maps.size()))) {
    text += clip(fmt::format("  tensor at {:#x}: {} elements of {} bytes, in boxes of {}",
                             map.address, fmt::join(map.extents, " x "), map.element_bytes,
                             fmt::join(map.box, " x ")),
                 160) +
            '\n';
  }
  return text;
}

}  // namespace tuner::tracer
