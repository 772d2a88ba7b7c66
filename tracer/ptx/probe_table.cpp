#include "tracer/ptx/probe_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "platform/errors.hpp"
#include "tracer/analysis/annotations.hpp"
#include "tracer/analysis/phase_facts.hpp"
#include "tracer/analysis/structure.hpp"
#include "tracer/ptx/probe_text.hpp"

namespace tuner::tracer::ptx {
namespace {

/// The site of each clock read, by instruction. Where ptxas unrolls a loop, a site has several.
using ClockReads = std::map<std::size_t, std::uint32_t>;

/// From one site to the next.
using Edge = std::pair<std::uint32_t, std::uint32_t>;

bool is_of_probes(const SourceLine& place) { return Path(place.file).filename() == probes_file; }

bool is_of_probes(const InlineChain& chain) {
  return !chain.empty() && is_of_probes(chain.front());
}

void hide(Instruction& instruction) {
  instruction.mnemonic = "NOP";
  instruction.operation = Operation::other;
}

ClockReads find_clock_reads(const Code& code, const ControlFlow& flow,
                            const std::vector<InlineChain>& lines, std::size_t site_count) {
  ClockReads reads;
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (!flow.reachable(at) || !is_of_probes(lines[at]) ||
        !code[at].operands.ends_with("SR_CLOCKLO")) {
      continue;
    }
    const std::uint32_t site = lines[at].front().line - line_of_first_clock_read;
    if (site < site_count) reads[at] = site;
  }
  if (reads.empty() || reads.begin()->second != 0) {
    throw InputError("the line table does not show where ptxas put the entry's probe");
  }
  return reads;
}

/// A wait's line is that of its own instruction, not that of the probe in front.
std::size_t first_wait(const Code& code, const Phase& phase, std::size_t otherwise) {
  for (const CodeRange range : phase.facts.code) {
    for (std::size_t at = range.from_offset / instruction_bytes;
         at < range.end_offset / instruction_bytes; ++at) {
      const Operation operation = code[at].operation;
      if (operation == Operation::mbarrier_test || operation == Operation::barrier_wait ||
          operation == Operation::tensor_wait || operation == Operation::counted_wait) {
        return at;
      }
    }
  }
  return otherwise;
}

class PhaseFinder {
 public:
  PhaseFinder(const Code& code, const ControlFlow& flow, const Annotations& annotations,
              const ClockReads& reads)
      : code_(code), flow_(flow), annotations_(annotations), reads_(reads) {}

  /// In the order of the code. Of an edge's copies, the first stands for all.
  std::vector<Phase> find(const SiteGraph& graph) const {
    std::vector<Phase> phases;
    std::set<Edge> found;
    for (Phase& phase : phases_between(code_, reads_)) {
      if (!graph.sites[phase.from_site].next.contains(phase.to_site)) {
        throw InputError(fmt::format("ptxas changed the order of its probes, at {:#x}",
                                     phase.facts.code.front().from_offset));
      }
      if (found.emplace(phase.from_site, phase.to_site).second) phases.push_back(std::move(phase));
    }
    return phases;
  }

 private:
  std::vector<Phase> phases_between(const Code& code, const ClockReads& reads) const {
    std::vector<Site> sites;
    for (const auto& [at, site] : reads) sites.push_back({at, Site::Arrivals::all});
    std::vector<Phase> phases =
        analyse_structure(code, flow_, ProbeKind::pipeline, sites, annotations_.labels).phases;
    for (Phase& phase : phases) {
      const std::size_t first = sites[phase.from_site].instruction;
      phase.facts.source = describe_source(
          annotations_.source, telling_code(code, phase, first_wait(code, phase, first)));
      phase.from_site = reads.at(first);
      phase.to_site = reads.at(sites[phase.to_site].instruction);
    }
    return phases;
  }

  const Code& code_;
  const ControlFlow& flow_;
  const Annotations& annotations_;
  const ClockReads& reads_;
};

/// A route that ptxas found impossible has no way.
std::vector<RecordForm> describe_records(const SiteGraph& graph, const StampLayout& layout,
                                         const std::vector<Phase>& phases) {
  std::map<Edge, std::uint32_t> numbers;
  for (std::uint32_t number = 0; const Phase& phase : phases) {
    numbers[{phase.from_site, phase.to_site}] = number++;
  }
  std::vector<RecordForm> records;
  RecordForm exit{.exits = true, .ways = {}};
  for (std::uint32_t site = 0; site < layout.stamps.size(); ++site) {
    const Stamp& stamp = layout.stamps[site];
    if (stamp.tag != 0) records.push_back({site, stamp.word, false, {}});
    if (graph.sites[site].exits) exit.ways.push_back({stamp.tag, {}});
  }
  for (const Route& route : layout.routes) {
    Way way{layout.stamps[route.front()].tag, {}};
    for (std::size_t step = 1; step < route.size(); ++step) {
      const auto number = numbers.find({route[step - 1], route[step]});
      if (number == numbers.end()) break;
      way.steps.push_back({number->second, layout.stamps[route[step]].word});
    }
    if (way.steps.size() + 1 == route.size()) {
      records[layout.stamps[route.back()].tag - 1].ways.push_back(std::move(way));
    }
  }
  for (RecordForm& record : records) {
    std::ranges::sort(record.ways, std::greater(), [](const Way& way) { return way.steps.size(); });
  }
  records.push_back(std::move(exit));
  return records;
}

}  // namespace

Description describe_probes(Code code, std::vector<InlineChain> lines, const SourceFiles& sources,
                            const SiteGraph& graph, const StampLayout& layout) {
  const ControlFlow flow(code);
  const ClockReads reads = find_clock_reads(code, flow, lines, graph.sites.size());
  for (std::size_t at = 0; at < code.size(); ++at) {
    // Or every phase would seem to store.
    if (is_of_probes(lines[at]) && code[at].operation == Operation::global_store) hide(code[at]);
    std::erase_if(lines[at], [](const SourceLine& place) { return is_of_probes(place); });
  }
  Annotations annotations =
      annotate(code, lines, find_sources(lines, sources), {}, ProbeKind::pipeline);

  ProbeTable table;
  table.first_lane_only = true;
  table.site_offsets.resize(graph.sites.size());
  for (auto read = reads.rbegin(); read->second != 0; ++read) {
    table.site_offsets[read->second] = static_cast<std::uint32_t>(read->first * instruction_bytes);
  }
  table.accesses.resize(graph.sites.size());
  table.phases = PhaseFinder(code, flow, annotations, reads).find(graph);
  table.records = describe_records(graph, layout, table.phases);
  return {std::move(table), std::move(annotations.source)};
}

}  // namespace tuner::tracer::ptx
