#include "tracer/report/value_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

namespace tuner::tracer {

std::string describe_values(const Trace& trace) {
  constexpr std::size_t blocks_shown = 4;
  constexpr std::size_t values_shown = 12;
  std::string text = trace.values.empty() ? "" : "\nValues, as signed integers\n";
  for (const RegisterValues& recorded : trace.values) {
    text += fmt::format("  {:.8} at {:#06x}: ", recorded.name, recorded.offset);
    text += recorded.passes == 0 ? "no recording warp came here\n"
                                 : fmt::format("{} to {}, in {} passes\n", recorded.lowest,
                                               recorded.highest, recorded.passes);
    std::set<std::uint32_t> blocks;
    for (const WarpValues& warp : recorded.warps) {
      if (!blocks.insert(warp.block).second || blocks.size() > blocks_shown) continue;
      const std::span shown =
          std::span(warp.values).first(std::min(values_shown, warp.values.size()));
      text += fmt::format("    block {}, warp {}: {}{}\n", warp.block, warp.warp,
                          fmt::join(shown, ", "), shown.size() < warp.values.size() ? ", ..." : "");
    }
  }
  return text;
}

}  // namespace tuner::tracer
