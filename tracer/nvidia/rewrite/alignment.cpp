#include "tracer/nvidia/rewrite/alignment.hpp"

#include "tracer/nvidia/isa/encoder.hpp"

namespace tuner::tracer::nvidia {
namespace {

constexpr std::size_t line_instructions = 8;
/// For a shorter loop, the NOPs could cost more than they save.
constexpr std::size_t shortest_loop_instructions = 64;

/// An out-of-line mbarrier retry also jumps backward. It is excluded because no code falls into it.
std::vector<bool> find_loop_heads(const Code& code, const ControlFlow& flow) {
  std::vector<bool> heads(code.size());
  for (std::size_t at = 0; at < code.size(); ++at) {
    const std::size_t head = flow.jump(at).value_or(at);
    if (head + shortest_loop_instructions > at) continue;
    bool in_line = true;
    for (std::size_t back = 1; back <= line_instructions; ++back) {
      in_line = in_line && flow.falls_through(at - back);
    }
    if (in_line) heads[head] = true;
  }
  return heads;
}

}  // namespace

void align_loops(const Code& code, const ControlFlow& flow, ProbeKind kind,
                 Insertions& insertions) {
  const std::vector<bool> heads = find_loop_heads(code, flow);
  std::size_t inserted = 0;
  auto next = insertions.begin();
  for (std::size_t at = 0; at < code.size(); ++at) {
    const Site in_front{at, Site::Arrivals::from_above};
    for (; next != insertions.end() && next->first <= in_front; ++next) {
      inserted += next->second.size();
    }
    const std::size_t place = marks_phases(kind) ? line_instructions / 2 : at % line_instructions;
    for (; heads[at] && (at + inserted) % line_instructions != place; ++inserted) {
      insertions[in_front].push_back(sass::nop());
    }
  }
}

}  // namespace tuner::tracer::nvidia
