#include "tracer/nvidia/decode/decoder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "platform/errors.hpp"
#include "tracer/nvidia/binary/call_graph.hpp"
#include "tracer/nvidia/binary/excerpt.hpp"
#include "tracer/nvidia/decode/calls.hpp"
#include "tracer/nvidia/decode/listing.hpp"
#include "tracer/nvidia/decode/nvdisasm.hpp"
#include "tracer/nvidia/isa/code_offsets.hpp"
#include "tracer/nvidia/isa/encoder.hpp"

namespace tuner::tracer::nvidia {
namespace {

/// Separately compiled callees are decoded only to learn which uniform registers they use. Above
/// this size, which takes about two seconds to decode, they are assumed to use all of them.
constexpr std::uint64_t most_callee_bytes = 10'000 * std::uint64_t{instruction_bytes};

/// Restores the trailing NOPs that nvdisasm omits when it prints life ranges. Any other difference
/// from the file is an error, since the analyses would then describe the wrong code.
void match_to_bytes(Code& code, std::string_view bytes, const std::string& kernel) {
  std::string decoded;
  for (const Instruction& instruction : code) decoded += instruction.word.bytes();
  while (decoded.size() + instruction_bytes <= bytes.size()) {
    Instruction padding;
    padding.word = Word::from_bytes(bytes.substr(decoded.size()));
    padding.mnemonic = "NOP";
    if (padding.word.get(field::opcode) != sass::nop().get(field::opcode)) break;
    decoded += padding.word.bytes();
    code.push_back(padding);
  }
  if (decoded != bytes) {
    throw InputError(fmt::format("nvdisasm's listing of {} does not match its bytes", kernel));
  }
}

std::size_t index_of(const Code& code, std::uint64_t offset) {
  if (offset % instruction_bytes != 0 || offset / instruction_bytes >= code.size()) {
    throw InputError("damaged cubin: a table names an instruction that is not there");
  }
  return offset / instruction_bytes;
}

bool is_understood(const Instruction& instruction) {
  if (!holds_code_offset(instruction)) {
    return instruction.operands.find("`(.L_") == std::string::npos;
  }
  const bool needs_table = instruction.operation == Operation::branch && is_indirect(instruction);
  return !needs_table || !instruction.targets.empty();
}

/// From sm_100, ptxas frees a register to read the cluster size by saving its value in Rpc, the
/// return address register. The value is not a code address, and probes never call or jump, so such
/// a pair of RPCMOVs is harmless.
void accept_rpc_spills(Code& code) {
  const auto is_move = [&](std::size_t at) {
    return at < code.size() && code[at].mnemonic == "RPCMOV.32" && !code[at].guarded();
  };
  for (std::size_t save = 0; save < code.size(); ++save) {
    if (!is_move(save) || !code[save].operands.starts_with("Rpc.LO,")) continue;
    std::size_t restore = save + 1;
    while (restore < code.size() && code[restore].operation == Operation::other) ++restore;
    if (is_move(restore) && code[restore].operands.ends_with("Rpc.LO")) {
      code[save].operation = code[restore].operation = Operation::other;
    }
  }
}

void add_tables(Code& code, const Cubin& cubin, const Kernel& kernel, const CallGraph& graph) {
  for (const std::uint64_t offset : graph.functions_inside(kernel)) {
    code[index_of(code, offset)].starts_function = true;
  }
  for (const JumpTable& table : read_jump_tables(cubin.elf(), kernel)) {
    std::vector<std::size_t>& targets = code[index_of(code, table.branch)].targets;
    for (const std::uint32_t target : table.targets) targets.push_back(index_of(code, target));
  }
  for (Instruction& instruction : code) {
    if (!is_understood(instruction)) instruction.operation = Operation::unknown_jump;
  }
}

CodeBySection list(const Cubin& cubin, const std::set<std::uint32_t>& functions,
                   const Path& nvdisasm) {
  return parse_listing(
      disassemble(excerpt(cubin, functions), functions, {"-hex", "-lrm", "narrow"}, nvdisasm),
      cubin.sm_version());
}

/// Finds the uniform registers that functions in other sections use. Each is decoded on demand.
class OutsideFunctions {
 public:
  OutsideFunctions(const Cubin& cubin, const Path& nvdisasm) : cubin_(cubin), nvdisasm_(nvdisasm) {}

  RegisterSet uniform_registers(const std::vector<CallGraph::Function>& callees) {
    std::uint64_t bytes = 0;
    std::set<std::uint32_t> undecoded;
    for (const auto& callee : callees) {
      bytes += cubin_.elf().contents(callee.section).size();
      if (!sections_.contains(name_of(callee))) undecoded.insert(callee.symbol);
    }
    if (bytes > most_callee_bytes) return RegisterSet().set();
    if (!undecoded.empty()) sections_.merge(list(cubin_, undecoded, nvdisasm_));
    RegisterSet used;
    for (const auto& callee : callees) {
      const auto code = sections_.find(name_of(callee));
      if (code == sections_.end()) return RegisterSet().set();
      for (const Instruction& instruction : code->second) {
        used |= instruction.reads.uniform | instruction.writes.uniform;
      }
    }
    return used;
  }

 private:
  std::string_view name_of(const CallGraph::Function& function) const {
    return cubin_.elf().section_name(function.section);
  }

  const Cubin& cubin_;
  const Path& nvdisasm_;
  CodeBySection sections_;
};

bool calls_outside(const Instruction& instruction) {
  return instruction.operation == Operation::call && !holds_code_offset(instruction);
}

}  // namespace

CodeByKernel decode(const Cubin& cubin, std::span<const Kernel> kernels, const Path& nvdisasm) {
  std::set<std::uint32_t> functions;
  for (const Kernel& kernel : kernels) functions.insert(kernel.symbol);
  CodeBySection sections = list(cubin, functions, nvdisasm);
  const CallGraph graph(cubin.elf());
  OutsideFunctions outside(cubin, nvdisasm);
  CodeByKernel decoded;
  for (const Kernel& kernel : kernels) {
    Code code = std::move(sections[std::string(cubin.elf().section_name(kernel.section))]);
    match_to_bytes(code, cubin.code(kernel), kernel.name);
    accept_rpc_spills(code);
    add_tables(code, cubin, kernel, graph);
    describe_calls(code, kernel.register_count,
                   std::ranges::any_of(code, calls_outside)
                       ? outside.uniform_registers(graph.functions_outside(kernel))
                       : RegisterSet());
    decoded[kernel.name] = std::move(code);
  }
  return decoded;
}

CodeByKernel decode(const Cubin& cubin, const Path& nvdisasm) {
  return decode(cubin, cubin.kernels(), nvdisasm);
}

Code decode(const Cubin& cubin, const Kernel& kernel, const Path& nvdisasm) {
  return std::move(decode(cubin, std::span(&kernel, 1), nvdisasm).at(kernel.name));
}

}  // namespace tuner::tracer::nvidia
