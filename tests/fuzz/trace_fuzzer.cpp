// A stored trace, or the memory that probes wrote: a kernel with a wild store can put anything
// there.
#include <cstring>
#include <sstream>

#include "platform/json.hpp"
#include "tracer/pictures/perfetto.hpp"
#include "tracer/records/record_reader.hpp"
#include "tracer/report/detail_text.hpp"
#include "tracer/report/difference_text.hpp"
#include "tracer/report/documents.hpp"
#include "tracer/report/text.hpp"
#include "tracer/trace/trace_file.hpp"

namespace {

using namespace tuner;
using namespace tuner::tracer;

ProbeTable table_of(ProbeKind kind) {
  using Form = AccessShape::Form;
  ProbeTable table;
  table.kind = kind;
  table.site_offsets = {0, 0x10, 0x20, 0x30, 0x40, 0x50};
  for (std::uint32_t site = 0; site < 5; ++site) {
    table.phases.push_back({site, site + 1, PhaseKind::data_wait, "wait"});
  }
  table.records = {{0, 1, false, {}},
                   {1, 1, false, {{1, {{0, 1}}}}},
                   {3, 2, false, {{2, {{1, 1}, {2, 2}}}}},
                   {4, 1, false, {{3, {{3, 1}}}}},
                   {5, 1, true, {{4, {{4, 1}}}}}};
  table.accesses.resize(table.site_offsets.size());
  if (kind != ProbeKind::memory) return table;
  table.accesses[1] =
      table.accesses[2] = {"LDG", {.lane_bytes = 4, .lane_words = 2, .warp_words = 2}, 1};
  table.accesses[3] = {"UTMALDG", {.form = Form::tensor, .warp_words = 7}, 3};
  table.accesses[4] = {"UBLKCP", {.form = Form::bulk, .warp_words = 3}, 4};
  return table;
}

Trace read_as_rings(ProbeKind kind, const Bytes& bytes) {
  const auto read = [&](const Rows& rows, std::span<std::uint32_t> words) {
    Bytes packed;
    for (std::uint64_t row = 0; row < rows.count; ++row) {
      packed += bytes.substr((rows.address + row * rows.pitch_bytes) % (bytes.size() + 1),
                             rows.row_bytes);
      packed.resize((row + 1) * rows.row_bytes);
    }
    std::memcpy(words.data(), packed.data(), words.size_bytes());
    return true;
  };
  const std::uint32_t ring_bytes = slot_bytes(kind) * (kind == ProbeKind::diagnostic ? 1 : 8);
  return read_records(table_of(kind), {{{2, 1, 1}, {32, 1, 1}}, 2, ring_bytes, 0}, {read, bytes, 2},
                      {.block_times = 2});
}

void report(const std::string& text) {
  std::istringstream lines(text);
  const Trace trace = read_trace(lines).trace;
  const Explanation explanation = explain(trace);
  describe(explanation);
  describe(find_difference(explanation, explanation), "", "");
  Filter filter;
  filter.phase = "a";
  describe_detail(explanation, filter);
  filter.from_microseconds = 1;
  describe_detail(explanation, filter);
  dump(explanation_document(explanation, filter));
  std::ostringstream slices;
  write_perfetto({&trace}, slices);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer looks for this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const Bytes bytes(reinterpret_cast<const char*>(data), size);
  try {
    report(bytes);
  } catch (const InputError&) {
    for (const ProbeKind kind : {ProbeKind::pipeline, ProbeKind::memory, ProbeKind::diagnostic}) {
      report(write_trace(read_as_rings(kind, bytes)));
    }
  }
  return 0;
}
