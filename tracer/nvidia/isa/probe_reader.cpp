#include "tracer/nvidia/isa/probe_reader.hpp"

#include <algorithm>
#include <array>

#include "tracer/nvidia/isa/architecture.hpp"

namespace tuner::tracer::nvidia {
namespace {

/// In the operand string, `r` is a general register, `u` a uniform one, a capital a pair, `-` none.
struct ProbeOpcode {
  std::uint64_t opcode;
  std::string_view mnemonic;
  std::string_view destination_a_b_c;
};

constexpr auto forms = std::to_array<ProbeOpcode>({
    {0x918, "NOP", "----"},   {0x984, "LDS", "rr--"},    {0x805, "CS2R", "r---"},
    {0x919, "S2R", "r---"},   {0xb82, "LDC", "rr--"},    {0x806, "VOTE", "r---"},
    {0x802, "MOV", "r---"},   {0x202, "MOV", "r-r-"},    {0xc02, "MOV", "r-u-"},
    {0x882, "UMOV", "u---"},  {0x2ca, "R2UR", "ur--"},   {0x3c2, "R2UR", "ur--"},
    {0x824, "IMAD", "rr-r"},  {0x825, "IMAD", "Rr-R"},   {0x819, "SHF", "rr-r"},
    {0x809, "FMNMX", "rr--"}, {0x810, "IADD3", "rr-r"},  {0x890, "UIADD3", "uu-u"},
    {0x812, "LOP3", "rr-r"},  {0x892, "ULOP3", "uu-u"},  {0x386, "STG", "-Rr-"},
    {0x986, "STG", "-rrU"},   {0x992, "MEMBAR", "----"}, {0x82f, "ELECT", "u---"},
    {0x3a1, "MATCH", "rr--"}, {0x309, "POPC", "r-r-"},   {0x212, "LOP3", "rrrr"},
    {0x98e, "RED", "-rrU"},   {0x80c, "ISETP", "-r--"},  {0x827, "IMAD", "rr-R"},
});

constexpr Field timer_is_wide{80, 1};
constexpr Field stored_size{73, 3};
constexpr Field written_predicate{81, 3};
constexpr Field read_predicate{87, 3};
constexpr std::uint64_t size_8_bits = 0;
constexpr std::uint64_t size_32_bits = 4;
constexpr std::uint64_t size_128_bits = 6;

/// A byte is stored from one register.
std::uint64_t size_of_source(Word word, std::string_view mnemonic) {
  const bool stores_words = mnemonic == "STG" && word.get(stored_size) != size_8_bits;
  return stores_words ? word.get(stored_size) : size_32_bits;
}

bool may_write_predicate(std::string_view mnemonic) {
  constexpr auto writers = std::to_array<std::string_view>(
      {"VOTE", "R2UR", "IMAD", "IADD3", "LOP3", "ELECT", "MATCH", "ISETP"});
  return std::ranges::count(writers, mnemonic) != 0;
}

}  // namespace

std::optional<Instruction> read_probe_instruction(Word word, std::uint32_t sm_version) {
  const auto* form = std::ranges::find(forms, word.get(field::opcode), &ProbeOpcode::opcode);
  const Architecture* chip = find_architecture(sm_version);
  if (form == forms.end() || chip == nullptr) return std::nullopt;
  Instruction instruction;
  instruction.word = word;
  instruction.mnemonic = form->mnemonic;
  if (form->mnemonic == "STG" || form->mnemonic == "RED") {
    instruction.operation = Operation::global_store;
  }
  const std::uint64_t size = size_of_source(word, form->mnemonic);
  if (size < size_32_bits || size > size_128_bits) return std::nullopt;
  if (form->mnemonic == "CS2R" && word.get(timer_is_wide) != 0) return std::nullopt;
  if (form->mnemonic == "LDS" && word.get(field::guard) != never_true) return std::nullopt;

  const auto mark = [&](Registers& registers, char kind, Field field, std::uint64_t count = 1) {
    const bool uniform = kind == 'u' || kind == 'U';
    if (kind == '-' || word.get(field) == (uniform ? chip->zero_uniform : 255)) return;
    if (kind == 'R' || kind == 'U') count = 2;
    (uniform ? registers.uniform : registers.general) |= register_run(word.get(field), count);
  };
  const std::string_view kinds = form->destination_a_b_c;
  mark(instruction.writes, kinds[0], field::destination);
  mark(instruction.reads, kinds[1], field::source_a);
  mark(instruction.reads, kinds[2], field::source_b, std::uint64_t{1} << (size - size_32_bits));
  mark(instruction.reads, kinds[3], field::source_c);

  // The guard of a uniform instruction is a uniform predicate.
  if (!form->mnemonic.starts_with('U')) instruction.reads.predicate.set(word.get(field::guard) % 8);
  if (form->mnemonic == "VOTE" || form->mnemonic == "ISETP") {
    instruction.reads.predicate.set(word.get(read_predicate));
  }
  if (may_write_predicate(form->mnemonic)) {
    instruction.writes.predicate.set(word.get(written_predicate));
  }
  instruction.reads.predicate.reset(always_true);
  instruction.writes.predicate.reset(always_true);
  return instruction;
}

}  // namespace tuner::tracer::nvidia
