#include "tracer/baselines/probe_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "platform/errors.hpp"
#include "tracer/nvidia/analysis/phase_facts.hpp"
#include "tracer/nvidia/analysis/structure.hpp"

namespace tuner::tracer::nvidia::ptx {
namespace {

/// The site of each clock read, by instruction. Where ptxas unrolls a loop, a site has several.
using ClockReads = std::map<std::size_t, std::uint32_t>;

/// A site and one of its successors.
using Edge = std::pair<std::uint32_t, std::uint32_t>;

ClockReads find_clock_reads(const Recompiled& kernel, const ControlFlow& flow,
                            const ProbedModule& module) {
  ClockReads reads;
  for (std::size_t at = 0; at < kernel.code.size(); ++at) {
    const auto site = module.sites_by_line.find(kernel.ptx_lines[at]);
    if (site != module.sites_by_line.end() && flow.reachable(at) &&
        kernel.code[at].operands.ends_with("SR_CLOCKLO")) {
      reads[at] = site->second;
    }
  }
  if (reads.empty() || reads.begin()->second != 0) {
    throw InputError("the line table does not show where ptxas put the entry's probe");
  }
  return reads;
}

/// Turns the probes' stores into NOPs, since every phase would otherwise appear to store.
void hide_probes_stores(Recompiled& kernel, const ProbedModule& module) {
  for (std::size_t at = 0; at < kernel.code.size(); ++at) {
    Instruction& instruction = kernel.code[at];
    if (instruction.operation != Operation::global_store ||
        !module.store_lines.contains(kernel.ptx_lines[at])) {
      continue;
    }
    instruction.mnemonic = "NOP";
    instruction.operation = Operation::other;
  }
}

/// Finds the phase's first wait instruction, whose source line locates it better than the probe's.
std::size_t first_wait(const Code& code, const Phase& phase, std::size_t otherwise) {
  for (const CodeRange range : phase.facts.code) {
    for (std::size_t at = range.from_offset / instruction_bytes;
         at < range.end_offset / instruction_bytes; ++at) {
      const Operation operation = code[at].operation;
      if (operation == Operation::mbarrier_test || operation == Operation::barrier_wait ||
          operation == Operation::tensor_wait || operation == Operation::counted_wait ||
          operation == Operation::dependency_wait) {
        return at;
      }
    }
  }
  return otherwise;
}

/// Returns the phases in code order. If ptxas duplicated a phase, the first copy represents all.
std::vector<Phase> find_phases(const Recompiled& kernel, const ControlFlow& flow,
                               const ClockReads& reads, const SiteGraph& graph) {
  const Code& code = kernel.code;
  std::vector<Site> sites;
  for (const auto& [at, site] : reads) sites.push_back({at, Site::Arrivals::all});
  Structure structure =
      analyse_structure(code, flow, ProbeKind::pipeline, sites, kernel.annotations.labels);
  std::vector<Phase> phases;
  std::set<Edge> found;
  for (Phase& phase : structure.phases) {
    const std::size_t first = sites[phase.from_site].instruction;
    phase.from_site = reads.at(first);
    phase.to_site = reads.at(sites[phase.to_site].instruction);
    if (!graph.sites[phase.from_site].next.contains(phase.to_site)) {
      throw InputError(fmt::format("ptxas changed the order of its probes, behind the one at {:#x}",
                                   first * instruction_bytes));
    }
    if (!found.emplace(phase.from_site, phase.to_site).second) continue;
    phase.facts.source = describe_source(
        kernel.annotations.source, representative_code(code, phase, first_wait(code, phase, first)),
        instruction_bytes);
    phases.push_back(std::move(phase));
  }
  return phases;
}

/// A route that ptxas proved impossible gets no SitePath.
std::vector<RecordForm> describe_records(const SiteGraph& graph, const StampLayout& layout,
                                         const std::vector<Phase>& phases) {
  std::map<Edge, std::uint32_t> numbers;
  for (std::uint32_t number = 0; const Phase& phase : phases) {
    numbers[{phase.from_site, phase.to_site}] = number++;
  }
  std::vector<RecordForm> records;
  RecordForm exit{.exits = true, .paths = {}};
  for (std::uint32_t site = 0; site < layout.stamps.size(); ++site) {
    const Stamp& stamp = layout.stamps[site];
    if (stamp.tag != 0) records.push_back({site, stamp.word, false, {}});
    if (graph.sites[site].exits) exit.paths.push_back({stamp.tag, {}});
  }
  for (const Route& route : layout.routes) {
    SitePath path{layout.stamps[route.front()].tag, {}};
    for (std::size_t step = 1; step < route.size(); ++step) {
      const auto number = numbers.find({route[step - 1], route[step]});
      if (number == numbers.end()) break;
      path.steps.push_back({number->second, layout.stamps[route[step]].word});
    }
    if (path.steps.size() + 1 == route.size()) {
      records[layout.stamps[route.back()].tag - 1].paths.push_back(std::move(path));
    }
  }
  for (RecordForm& record : records) {
    std::ranges::sort(record.paths, std::greater(),
                      [](const SitePath& path) { return path.steps.size(); });
  }
  records.push_back(std::move(exit));
  return records;
}

}  // namespace

ProbeTable describe_probes(Recompiled kernel, const ProbedModule& module, const SiteGraph& graph,
                           const StampLayout& layout) {
  const ControlFlow flow = flow_of(kernel.code);
  const ClockReads reads = find_clock_reads(kernel, flow, module);
  hide_probes_stores(kernel, module);
  ProbeTable table;
  table.first_lane_only = true;
  table.site_offsets.resize(graph.sites.size());
  for (auto read = reads.rbegin(); read->second != 0; ++read) {
    table.site_offsets[read->second] = static_cast<std::uint32_t>(read->first * instruction_bytes);
  }
  table.accesses.resize(graph.sites.size());
  table.phases = find_phases(kernel, flow, reads, graph);
  table.records = describe_records(graph, layout, table.phases);
  return table;
}

}  // namespace tuner::tracer::nvidia::ptx
