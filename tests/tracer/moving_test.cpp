// Code moves on every target, with nvdisasm as the oracle, and each missed repair is noticed.
#include <algorithm>
#include <array>
#include <set>

#include "platform/errors.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cubins.hpp"
#include "tests/support/moved_code.hpp"
#include "tracer/nvidia/analysis/liveness.hpp"
#include "tracer/nvidia/binary/attributes.hpp"
#include "tracer/nvidia/binary/symbols.hpp"
#include "tracer/nvidia/decode/calls.hpp"
#include "tracer/nvidia/decode/code_references.hpp"
#include "tracer/nvidia/decode/nvdisasm.hpp"
#include "tracer/nvidia/isa/code_offsets.hpp"
#include "tracer/nvidia/isa/encoder.hpp"
#include "tracer/nvidia/verify/comparison.hpp"

namespace tuner::test {
namespace {

using namespace tracer;
using namespace tracer::nvidia;

void check_moves(const Cubin& cubin) {
  const CodeByKernel code = decode(cubin);
  for (const auto& [name, complaint] : move_and_compare(cubin, cubin.kernels(), code, 1)) {
    FAIL_CHECK(name << ": " << complaint);
  }
  for (const Kernel& kernel : cubin.kernels()) {
    const bool same = insert_code(cubin, kernel, code.at(kernel.name), {}).cubin == cubin.bytes();
    CHECK(same);
  }
}

std::size_t first(const Code& code, std::string_view family) {
  const auto found = std::ranges::find(code, family, &Instruction::family);
  REQUIRE(found != code.end());
  return static_cast<std::size_t>(found - code.begin());
}

TEST_CASE("every kind of jump moves, on every target") {
  const std::string target = GENERATE("sm_70", "sm_72", "sm_75", "sm_80", "sm_86", "sm_89", "sm_90",
                                      "sm_100", "sm_103", "sm_120");
  INFO(target);
  check_moves(compile_test_kernels("jumps.cu", target));
}

TEST_CASE("separately compiled code moves") {
  const std::string target = GENERATE("sm_80", "sm_90", "sm_120");
  INFO(target);
  check_moves(link_test_kernels("jumps.cu", target));
}

TEST_CASE("code that was built for debugging moves") {
  const std::string target = GENERATE("sm_80", "sm_90");
  INFO(target);
  check_moves(compile_test_kernels("jumps.cu", target, {"-G"}));
}

TEST_CASE("the polling of an mbarrier before sm_90 moves") {
  check_moves(compile(R"(
    __global__ void polls(int* data) {
      __shared__ unsigned long long barrier;
      asm volatile("{ .reg .pred p; again: mbarrier.test_wait.parity.shared.b64 p, [%0], 0;"
                   "@!p bra again; }" :: "r"(unsigned(__cvta_generic_to_shared(&barrier))));
      data[0] = 1;
    })",
                      {}, "sm_80"));
}

TEST_CASE("tensor memory's instructions move, and hold their registers while in flight") {
  const Cubin cubin = compile_test_kernels("tensor_memory.cu", "sm_100a");
  check_moves(cubin);
  const Code code = decode(cubin).at("multiply");
  const Instruction& mma = code[first(code, "UTCHMMA")];
  CHECK(mma.operation == Operation::tensor_memory_mma);
  CHECK(mma.touched().none());
  const auto use = analyse_registers(code, flow_of(code), 64, 2);
  for (const char* family : {"STTM", "LDTM"}) {
    const std::size_t at = first(code, family);
    CHECK(code[at].touched().count() == 2);
    CHECK((code[at].touched() & ~use[at + 1].out_of_bounds).none());
  }
}

TEST_CASE("uniform registers beyond nvdisasm's table are seen") {
  const Code code = decode(compile_test_kernels("uniform_pressure.cu", "sm_120")).at("hoards");
  Registers written;
  for (const Instruction& instruction : code) written |= instruction.writes;
  CHECK((written.uniform[63] && written.uniform[70]));
}

/// Made-up code for sm_90: a kernel that is one call, and the function that it calls.
Code call_sketch(const std::vector<std::string>& kernel, const std::vector<std::string>& callee) {
  Code code;
  for (const auto* function : {&kernel, &callee}) {
    for (const std::string& mnemonic : *function) {
      Instruction& next = code.emplace_back();
      next.word = sass::nop();
      next.mnemonic = mnemonic;
      next.operation = classify(mnemonic);
    }
  }
  code[kernel.size()].starts_function = true;
  const std::size_t call = first(code, "CALL");
  for (std::size_t at = 0; at < code.size(); ++at) {
    Instruction& next = code[at];
    if (next.family() == "MOV") {
      next.word =
          sass::move(sass::Register{6}, static_cast<std::uint32_t>(call + 1) * instruction_bytes);
    }
    if (next.family() == "CALL") next.word = next.word.with(field::opcode, 0x944);
    if (holds_code_offset(next)) next.word = retargeted(next, at, at == call ? kernel.size() : 0);
    if (next.family() == "RET") next.word = next.word.with(field::source_a, 6);
    next.writes.general[6] = next.family() == "MOV" || next.family() == "LDL";
    next.reads.general[6] = next.family() == "RET" || next.family() == "STL";
    next.writes.general[7] = next.family() == "LDG";
  }
  describe_calls(code, 16, {});
  return code;
}

TEST_CASE("a return address is found on its way through the stack, and in the callee") {
  const auto move_in = [](const Code& code) -> std::optional<std::size_t> {
    const CodeReferences found = find_code_references(code, {});
    const auto move =
        std::ranges::find(found.references, CodeReference::Form::immediate, &CodeReference::form);
    if (found.obstacle || move == found.references.end()) return std::nullopt;
    return move->holder;
  };
  CHECK(move_in(call_sketch({"MOV", "STL", "CALL.REL", "EXIT"}, {"LDL", "RET.REL"})) == 0U);
  CHECK(move_in(call_sketch({"CALL.REL", "EXIT"}, {"NOP", "MOV", "RET.REL"})) == 3U);
  CHECK_FALSE(move_in(call_sketch({"MOV", "LDL", "CALL.REL", "EXIT"}, {"RET.REL"})));
}

TEST_CASE("a function without a symbol is known by its return address") {
  const Cubin compiled = compile_test_kernels("inlined.cu", "sm_80");
  Elf elf = compiled.elf();
  for (const Symbol& symbol : read_symbols(compiled.elf())) {
    if (!symbol.name.starts_with("$__internal")) continue;
    elf.update<Elf64_Sym>(symbol.entry_offset, [](Elf64_Sym& entry) { entry.st_value = 0; });
  }
  const Cubin cubin(elf.bytes());
  const Kernel& kernel = *cubin.find_kernel("nested");
  const Code code = tracer::nvidia::decode(cubin, kernel, nvdisasm());
  const Code named = tracer::nvidia::decode(compiled, kernel, nvdisasm());
  const std::size_t call = first(code, "CALL");
  REQUIRE(code[call].operation == Operation::call);
  CHECK(code[call].targets == named[call].targets);
  REQUIRE_FALSE(find_obstacle(cubin, kernel, code));
  const Insertions nop{{Site{1}, {sass::nop()}}};
  const Cubin moved(insert_code(cubin, kernel, code, nop).cubin);
  const Cubin expected(insert_code(compiled, kernel, named, nop).cubin);
  const bool same = moved.code(kernel) == expected.code(kernel);
  CHECK(same);
}

TEST_CASE("a call that is tied to its LEPC stays next to it") {
  // No compiler emits the pair, so a call of ptxas's is rebuilt as one.
  const Cubin compiled = compile_test_kernels("inlined.cu", "sm_80");
  const Kernel& kernel = *compiled.find_kernel("nested");
  const Code plain = tracer::nvidia::decode(compiled, kernel, nvdisasm());
  const std::size_t call = first(plain, "CALL");
  const std::size_t back = first(plain, "RET");
  const auto rebuilt = [&](std::uint64_t return_distance) {
    Elf elf = compiled.elf();
    const auto put = [&](std::size_t at, Word word) {
      elf.update<Word>(elf.section(kernel.section).sh_offset + at * instruction_bytes,
                       [&](Word& old) { old = word; });
    };
    constexpr Field keeps_depth{86, 1};
    put(call - 1, Word(0x8734e, 0x000fea0000000000));                         // LEPC R8
    put(call, plain[call].word.with(keeps_depth, 0));                         // CALL.REL
    put(back, Word(return_distance << 32 | 0x08007950, 0x000fea0003a00000));  // RET.ABS R8
    for (const Symbol& symbol : read_symbols(compiled.elf())) {
      if (!symbol.name.starts_with("$__internal")) continue;
      elf.update<Elf64_Sym>(symbol.entry_offset, [](Elf64_Sym& entry) { entry.st_value = 0; });
    }
    return elf;
  };
  const Cubin cubin(rebuilt(0x20).bytes());
  const Code code = tracer::nvidia::decode(cubin, kernel, nvdisasm());
  REQUIRE(is_call_tied_to_lepc(code, call));
  CHECK(code[call].operation == Operation::call);
  CHECK(code[call].reads.general[8]);
  REQUIRE_FALSE(find_obstacle(cubin, kernel, code));
  Spliced spliced = insert_code(cubin, kernel, code, {{Site{call}, {sass::nop()}}});
  CHECK(spliced.inserted.front() == (call - 1) * instruction_bytes);
  const auto compare = [&](const Elf& elf) {
    return compare_with_original(cubin, Cubin(elf.bytes()), kernel.name, code, spliced.inserted);
  };
  Elf parted(spliced.cubin);
  CHECK(std::holds_alternative<ProbedCode>(compare(parted)));
  parted.update<std::array<Word, 2>>(
      parted.section(kernel.section).sh_offset + spliced.inserted.front(),
      [](std::array<Word, 2>& words) { std::swap(words[0], words[1]); });
  spliced.inserted.front() += instruction_bytes;
  CHECK_THAT(std::get<Fault>(compare(parted)).problem, has("parts the call"));

  const Cubin other(rebuilt(0x30).bytes());
  CHECK_THAT(
      find_obstacle(other, kernel, tracer::nvidia::decode(other, kernel, nvdisasm())).value_or(""),
      has("cannot follow the LEPC"));
}

TEST_CASE("a value may be parked in the register of the return address, but no address read") {
  const Cubin cubin = compile(R"(
    extern "C" __global__ void chase(unsigned* links, int steps) {
      unsigned at = links[threadIdx.x];
      __syncthreads();
      unsigned blocks;
      asm volatile("mov.u32 %0, %%cluster_nctaid.x;" : "=r"(blocks));
      for (int step = 0; step < steps; ++step) at = links[at + blocks * blockIdx.x];
      links[threadIdx.x] = at;
    })",
                              {}, GENERATE("sm_100a", "sm_103a"));
  const Kernel& kernel = cubin.kernels().at(0);
  const std::size_t save = first(tracer::nvidia::decode(cubin, kernel, nvdisasm()), "RPCMOV");
  check_moves(cubin);

  Elf elf = cubin.elf();
  elf.update<Word>(elf.section(kernel.section).sh_offset + save * instruction_bytes,
                   [](Word& word) { word = sass::nop(); });
  const Cubin unpaired(elf.bytes());
  CHECK_THAT(find_obstacle(unpaired, kernel, tracer::nvidia::decode(unpaired, kernel, nvdisasm()))
                 .value_or(""),
             has("cannot follow the RPCMOV"));
}

TEST_CASE("what a callee leaves in flight is out of bounds after the call") {
  const Code code = call_sketch({"MOV", "CALL.REL", "EXIT"}, {"LDG", "RET.REL"});
  const auto use = analyse_registers(code, flow_of(code), 16, 2);
  CHECK_FALSE(use[1].out_of_bounds[7]);
  CHECK(use[2].out_of_bounds[7]);
}

/// One kernel with a NOP in front of every instruction, and ways to undo a single repair.
class Moved {
 public:
  Moved(const Cubin& cubin, const Code& code, const Kernel& kernel)
      : before_(cubin),
        code_(code),
        kernel_(kernel),
        spliced_(insert_code(cubin, kernel, code, nops_in(code, 1))),
        after_(spliced_.cubin) {}

  const Cubin& after() const { return after_; }

  std::variant<ProbedCode, Fault> compare(const Cubin& cubin) const {
    return compare_with_original(before_, cubin, kernel_.name, code_, spliced_.inserted);
  }

  bool accepts(const Elf& elf) const {
    try {
      return std::holds_alternative<ProbedCode>(compare(Cubin(elf.bytes())));
    } catch (const InputError&) {
      return false;
    }
  }

  /// Gives one instruction after the other its old bits back. Returns the families that had moved.
  std::set<std::string> undo_each_instruction() const {
    std::set<std::string> families;
    const std::uint64_t start = after_.elf().section(kernel_.section).sh_offset;
    for (std::size_t at = 0; at < code_.size(); ++at) {
      // The branch to itself that ends the code would still be sound.
      if (jump_targets(code_, at) == std::vector{at}) continue;
      Elf elf = after_.elf();
      const std::uint64_t field = start + (3 * at + 2) * instruction_bytes;
      const Word stale =
          code_[at].word.with(field::control, elf.read<Word>(field).get(field::control));
      if (stale == elf.read<Word>(field)) continue;
      elf.update<Word>(field, [&](Word& word) { word = stale; });
      INFO(kernel_.name << " " << at << " " << code_[at].mnemonic);
      CHECK_FALSE(accepts(elf));
      families.emplace(code_[at].family());
    }
    return families;
  }

  /// The same for the fields outside the code. Returns their holders.
  std::set<std::string> undo_each_pointer() const {
    std::set<std::string> holders;
    const bool table = uses_function_table(code_);
    const auto old = find_code_pointers(before_.elf(), kernel_, table).pointers;
    const auto now = find_code_pointers(after_.elf(), kernel_, table).pointers;
    for (std::size_t at = 0; at < old.size(); ++at) {
      if (old[at].offset == now.at(at).offset) continue;
      Elf elf = after_.elf();
      write_number(elf, now[at].field, now[at].field_bytes, old[at].offset - old[at].base);
      INFO(kernel_.name << " " << old[at].holder);
      CHECK_FALSE(accepts(elf));
      holders.emplace(old[at].holder);
    }
    return holders;
  }

 private:
  const Cubin& before_;
  const Code& code_;
  Kernel kernel_;
  Spliced spliced_;
  Cubin after_;
};

TEST_CASE("the comparison notices each repair that is left out") {
  std::set<std::string> planted;
  for (const Cubin& cubin :
       {compile_test_kernels("jumps.cu", "sm_80"), compile_test_kernels("jumps.cu", "sm_90"),
        link_test_kernels("jumps.cu", "sm_80")}) {
    for (const auto& [name, code] : decode(cubin)) {
      const Moved moved(cubin, code, *cubin.find_kernel(name));
      REQUIRE(moved.accepts(moved.after().elf()));
      planted.merge(moved.undo_each_instruction());
      planted.merge(moved.undo_each_pointer());
    }
  }
  CHECK(planted == std::set<std::string>{"BRA", "BRX", "BSSY", "CALL", "LEPC", "MOV", "RET",
                                         "WARPSYNC", "a jump table", "a relocation", "a symbol",
                                         "a table of functions", "an attribute"});
}

TEST_CASE("a table of functions follows their symbols") {
  const Cubin cubin = compile_test_kernels("jumps.cu", "sm_90");
  const Kernel& kernel = *cubin.find_kernel("pointers");
  const Code code = tracer::nvidia::decode(cubin, kernel, nvdisasm());
  const Elf elf = Moved(cubin, code, kernel).after().elf();
  std::vector<std::uint64_t> functions{1};
  for (const Symbol& symbol : read_symbols(elf)) {
    if (symbol.name.starts_with("$pointers$")) functions.push_back(symbol.entry.st_value);
  }
  std::vector<std::uint64_t> table =
      elf.entries<std::uint64_t>(elf.find_section(".nv.constant2.pointers").value_or(0));
  for (std::uint64_t& entry : table) entry = elf.read<std::uint64_t>(entry);
  CHECK(functions.size() == 5);
  CHECK(table == functions);
}

TEST_CASE("attributes name the same instructions after the move") {
  const Cubin cubin = compile_test_kernels("jumps.cu", "sm_90");
  for (const auto& [name, code] : decode(cubin)) {
    const Kernel& kernel = *cubin.find_kernel(name);
    std::vector<std::uint64_t> expected = cubin.attribute_offsets(kernel);
    REQUIRE_FALSE(expected.empty());
    for (std::uint64_t& offset : expected) {
      offset = 3 * offset + 2 * std::uint64_t{instruction_bytes};
    }
    CHECK(Moved(cubin, code, kernel).after().attribute_offsets(kernel) == expected);
  }
}

TEST_CASE("before sm_90, both register counts are raised") {
  const Cubin cubin = compile_test_kernels("jumps.cu", "sm_80");
  Kernel kernel = *cubin.find_kernel("calls");
  const Code code = tracer::nvidia::decode(cubin, kernel, nvdisasm());
  const Elf64_Word old_header = cubin.elf().section(kernel.section).sh_info;
  kernel.register_count = 40;
  const Moved moved(cubin, code, kernel);
  CHECK(moved.after().find_kernel("calls")->register_count == 40);
  CHECK(moved.after().register_count_in_header(kernel) == 40U);
  CHECK(Cubin(moved.after().with_register_counts_at_most(32)).register_count_in_header(kernel) ==
        32U);
  Elf elf = moved.after().elf();
  CHECK(moved.accepts(elf));
  elf.update_section(kernel.section, [&](Elf64_Shdr& header) { header.sh_info = old_header; });
  CHECK_FALSE(moved.accepts(elf));
}

TEST_CASE("with no attribute for it, the register count is the header's") {
  const Cubin cubin = compile_test_kernels("jumps.cu", "sm_80");
  Elf elf = cubin.elf();
  elf.update_section(elf.find_section(".nv.info").value_or(0),
                     [](Elf64_Shdr& header) { header.sh_size = 0; });
  CHECK(Cubin(elf.bytes()).find_kernel("calls")->register_count ==
        cubin.find_kernel("calls")->register_count);
}

TEST_CASE("Mercury's copies still lie over their originals") {
  const Cubin cubin = compile_test_kernels("jumps.cu", "sm_100");
  const Kernel& kernel = *cubin.find_kernel("calls");
  const Code code = tracer::nvidia::decode(cubin, kernel, nvdisasm());
  const Elf elf = Moved(cubin, code, kernel).after().elf();
  const auto offset = [&](const char* name) {
    return elf.section(elf.find_section(name).value_or(~0U)).sh_offset;
  };
  CHECK(offset(".nv.merc.nv.global.init") == offset(".nv.global.init"));
  for (std::uint32_t index = 0; index < elf.section_count(); ++index) {
    if (elf.section_name(index).find("merc") == std::string_view::npos) continue;
    CHECK(elf.contents(index) == cubin.elf().contents(index));
  }
}

TEST_CASE("control flow follows jump tables, before and after the move") {
  const Cubin cubin = compile_test_kernels("jumps.cu", "sm_90");
  const Kernel& kernel = *cubin.find_kernel("tables");
  const Code code = tracer::nvidia::decode(cubin, kernel, nvdisasm());
  const Moved moved(cubin, code, kernel);
  for (const Code& version : {code, std::get<ProbedCode>(moved.compare(moved.after())).code}) {
    const ControlFlow flow = flow_of(version);
    const std::size_t branch = first(version, "BRX");
    CHECK(flow.successors(branch).size() == 4);
    CHECK_FALSE(flow.falls_through(branch));
    for (const std::size_t target : flow.successors(branch)) CHECK(flow.is_jump_target(target));
    for (std::size_t at = 0; at < version.size(); ++at) {
      if (version[at].operation == Operation::global_store) CHECK(flow.reachable(at));
    }
  }
}

TEST_CASE("a CALL that never returns is a branch") {
  const Cubin cubin = compile_test_kernels("jumps.cu", "sm_86");
  const Code code = tracer::nvidia::decode(cubin, *cubin.find_kernel("long_loop"), nvdisasm());
  const std::size_t call = first(code, "CALL");
  CHECK(code[call].operation == Operation::branch);
  CHECK(code[call].touched().none());
  CHECK(flow_of(code).successors(call) == std::vector{call + 1, call + 2});
}

TEST_CASE("a call reads its arguments, and writes all that its callees do") {
  const CodeByKernel whole = decode(compile_test_kernels("jumps.cu", "sm_90"));
  for (const char* name : {"recursion", "pointers", "virtuals"}) {
    INFO(name);
    const Code& code = whole.at(name);
    const std::size_t call = first(code, "CALL");
    const ControlFlow flow = flow_of(code);
    const RegisterSet busy = analyse_registers(code, flow, 64, 2)[call].busy;
    CHECK((busy[4] && busy[20] && busy[21]));
    for (std::size_t at = 0; at < code.size(); ++at) {
      if (!flow.reachable(at)) CHECK((code[at].writes.general & ~code[call].writes.general).none());
    }
  }
  const Code& prints = whole.at("prints");
  const Instruction& external = prints[first(prints, "CALL")];
  CHECK((register_run(4, 4) & ~external.reads.general).none());
  CHECK((external.writes.uniform[35] && !external.writes.uniform[36]));
  CHECK(external.writes.predicate.count() == 7);
}

TEST_CASE("a call writes the uniform registers of a separately compiled callee") {
  const Cubin cubin = link_test_kernels("uniform_pressure.cu", "sm_80");
  const Code code = tracer::nvidia::decode(cubin, *cubin.find_kernel("delegates"), nvdisasm());
  const RegisterSet& written = code[first(code, "CALL")].writes.uniform;
  CHECK((written[36] && !written[62]));
}

TEST_CASE("what is not understood is refused by name") {
  const Cubin cubin = compile_test_kernels("jumps.cu", "sm_90");
  const CodeByKernel code = decode(cubin);
  const auto obstacle = [&](const Elf& elf, const std::string& name, const Code& instructions) {
    return find_obstacle(Cubin(elf.bytes()), *cubin.find_kernel(name), instructions).value_or("");
  };
  const auto with_bank_cleared = [&](const std::string& name) {
    Elf elf = cubin.elf();
    write_number(elf, elf.section(elf.find_section(".nv.constant2." + name).value_or(0)).sh_offset,
                 4, 0);
    return obstacle(elf, name, code.at(name));
  };
  CHECK_THAT(with_bank_cleared("tables"), has("a jump table that is not in its constant bank"));
  CHECK_THAT(with_bank_cleared("pointers"), has("table of functions"));

  Elf unknown = cubin.elf();
  const auto attributes = read_attributes(unknown, ".nv.info.calls");
  write_number(unknown, attributes.at(0).payload_offset - 3, 1, 0x6c);
  CHECK_THAT(obstacle(unknown, "calls", code.at("calls")), has("attribute 0x6c"));
  constexpr std::uint8_t language = 0x66;  // CuTe DSL's kernels have it.
  write_number(unknown, attributes.at(0).payload_offset - 3, 1, language);
  CHECK_THAT(obstacle(unknown, "calls", code.at("calls")), !has("attribute"));

  const std::size_t branch = first(code.at("tables"), "BRA");
  const CodePointer relocation{CodePointer::Kind::relocated_instruction, "", 0, 8,
                               branch * instruction_bytes};
  CHECK(find_code_references(code.at("tables"), {relocation}).obstacle == branch);

  Code lost = code.at("recursion");
  for (Instruction& instruction : lost) {
    if (instruction.family() == "MOV") {
      instruction.word = instruction.word.with(field::immediate, 0);
    }
  }
  CHECK_THAT(obstacle(cubin.elf(), "recursion", lost), has("cannot follow the CALL.REL"));
}

TEST_CASE("a kernel knows the most threads that its blocks may have") {
  const Cubin cubin = compile_test_kernels("jumps.cu", "sm_90");
  CHECK(cubin.find_kernel("collective")->most_threads_per_block == 96);
  CHECK(cubin.find_kernel("calls")->most_threads_per_block == 0);
}

TEST_CASE("without the older decoder, the message says how to get it") {
  const TemporaryFolder empty;
  const Path newer = empty.path() / "cuda/bin/nvdisasm";
  CHECK(nvdisasm_for(75, newer) == newer);
  CHECK_THROWS_AS(nvdisasm_for(70, newer), Unavailable);
  CHECK_THROWS_WITH(nvdisasm_for(72, newer), has("install-nvidia --cuda-12"));
}

}  // namespace
}  // namespace tuner::test
