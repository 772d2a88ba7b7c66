#include "tracer/metrics/metrics.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "platform/json.hpp"

namespace tuner::tracer {
namespace {

/// A kernel has thousands of instructions, so each is stored as a list, without keys.
auto columns_of(auto& row) {
  return std::tie(row.offset, row.opcode, row.kind, row.line, row.block_offset, row.stall_cycles,
                  row.lane_bytes, row.mma_flops, row.mma_dense_flops, row.in_division, row.steers,
                  row.awaits_load, row.has_probe, row.executions, row.lanes, row.addresses,
                  row.sectors, row.wavefronts);
}

}  // namespace

TUNER_JSON(TouchedBytes, read, written, atomic)
TUNER_JSON(DramBytes, read, written)
TUNER_JSON(Occupancy, sms, most_warps, blocks, cap, registers, shared_bytes, local_bytes)

void to_json(Json& json, const Metrics& value) {
  TUNER_WRITE(peaks, occupancy, microseconds, left_out, touched, necessary, tensor_map_bytes,
              tma_row_bytes, experiments);
  if (value.dram) json["dram"] = *value.dram;
  Json& instructions = json["instructions"] = Json::array();
  for (const InstructionCounts& row : value.instructions) {
    Json& list = instructions.emplace_back();
    std::apply([&](const auto&... column) { (list.push_back(column), ...); }, columns_of(row));
  }
  Json& lines = json["lines"] = Json::array();
  for (const SourceText& line : value.lines) lines.push_back({line.file, line.line, line.text});
}

void from_json(const Json& json, Metrics& value) {
  TUNER_READ(peaks, occupancy, microseconds, left_out, touched, necessary, tensor_map_bytes,
             experiments);
  TUNER_READ_IF_THERE(dram, tma_row_bytes);
  for (const Json& line : json.at("lines")) {
    value.lines.push_back({line.at(0), line.at(1), line.at(2)});
  }
  for (const Json& list : json.at("instructions")) {
    InstructionCounts& row = value.instructions.emplace_back();
    std::size_t next = 0;
    std::apply([&](auto&... column) { (list.at(next++).get_to(column), ...); }, columns_of(row));
    if (row.line < InstructionCounts::no_line ||
        std::cmp_greater_equal(row.line, value.lines.size())) {
      throw InputError("the trace is damaged: its source lines make no sense");
    }
  }
  if (!std::ranges::is_sorted(value.instructions, {}, &InstructionCounts::offset)) {
    throw InputError("the trace is damaged: its instructions are out of order");
  }
}

}  // namespace tuner::tracer
