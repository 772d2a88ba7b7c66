#include "tracer/nvidia/binary/call_graph.hpp"

#include "tracer/nvidia/binary/symbols.hpp"

namespace tuner::tracer::nvidia {
namespace {

/// A CALL.ABS has relocation type 0x3a before sm_90, and 0x4b from sm_90 on.
bool is_call(const RelocationEntry& relocation) {
  return relocation.type == 0x3a || relocation.type == 0x4b;
}

}  // namespace

CallGraph::CallGraph(const Elf& elf) {
  const std::vector<Symbol> symbols = read_symbols(elf);
  for (std::uint32_t index = 0; index < symbols.size(); ++index) {
    const Symbol& symbol = symbols[index];
    if (!symbol.is_defined_function() || symbol.is_kernel()) continue;
    if (symbol.entry.st_value == 0) {
      function_symbols_[symbol.entry.st_shndx] = index;
    } else {
      inner_offsets_[symbol.entry.st_shndx].push_back(symbol.entry.st_value);
    }
  }
  for (const RelocationEntry& relocation : read_relocations(elf)) {
    const std::uint32_t section = symbols[relocation.symbol].entry.st_shndx;
    if (section == relocation.section || !function_symbols_.contains(section)) continue;
    (is_call(relocation) ? callees_[relocation.section] : address_taken_).insert(section);
  }
}

std::vector<std::uint64_t> CallGraph::functions_inside(const Kernel& kernel) const {
  const auto found = inner_offsets_.find(kernel.section);
  return found == inner_offsets_.end() ? std::vector<std::uint64_t>() : found->second;
}

std::vector<CallGraph::Function> CallGraph::functions_outside(const Kernel& kernel) const {
  std::vector<std::uint32_t> unvisited(address_taken_.begin(), address_taken_.end());
  unvisited.push_back(kernel.section);
  std::set<std::uint32_t> seen;
  std::vector<Function> functions;
  while (!unvisited.empty()) {
    const std::uint32_t section = unvisited.back();
    unvisited.pop_back();
    if (!seen.insert(section).second) continue;
    if (section != kernel.section) functions.push_back({function_symbols_.at(section), section});
    if (const auto callees = callees_.find(section); callees != callees_.end()) {
      unvisited.insert(unvisited.end(), callees->second.begin(), callees->second.end());
    }
  }
  return functions;
}

}  // namespace tuner::tracer::nvidia
