#include "tracer/nvidia/decode/listing.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <span>

#include "platform/errors.hpp"
#include "platform/text.hpp"

namespace tuner::tracer::nvidia {
namespace {

constexpr auto npos = std::string_view::npos;

/// The life-range table at the right of the listing. Its head names each register file above its
/// columns, and writes each column's register number downward:
///
///     // |    GPR         |  PRED  |
///     // |    00000000001 |        |
///     // |  # 01234567890 | # 012  |
///     // |  3 ^: v        | 1 :    |      ^ written, v read, x both, : live
class LifeTable {
 public:
  explicit LifeTable(std::span<const std::string_view> head) {
    const std::string_view titles = head.front();
    const std::string_view units = head.back();
    for (std::size_t left = titles.find('|'), right = 0;
         (right = titles.find('|', left + 1)) != npos; left = right) {
      const std::string_view title = trim(titles.substr(left + 1, right - left - 1));
      RegisterSet Registers::* file = nullptr;
      if (title == "GPR") file = &Registers::general;
      if (title == "UGPR") file = &Registers::uniform;
      if (title == "PRED") file = &Registers::predicate;
      if (title == "UPRED") file = &Registers::uniform_predicate;
      for (std::size_t at = left; file != nullptr && at < right; ++at) {
        if (!is_digit(units.at(at))) continue;
        std::size_t number = 0;
        for (const std::string_view digits : head.subspan(1)) {
          if (is_digit(digits.at(at))) {
            number = number * 10 + static_cast<std::size_t>(digits[at] - '0');
          }
        }
        columns_.push_back({at, file, number});
      }
    }
  }

  void read(std::string_view row, Instruction& instruction) const {
    for (const Column& column : columns_) {
      const char mark = row.at(column.position);
      if (mark == ' ') continue;
      if (mark == 'v' || mark == 'x') (instruction.reads.*column.file).set(column.number);
      if (mark == '^' || mark == 'x') (instruction.writes.*column.file).set(column.number);
      if (mark != '^' && column.file == &Registers::general) {
        instruction.live_for_decoder.set(column.number);
      }
    }
  }

 private:
  struct Column {
    std::size_t position;
    RegisterSet Registers::* file;
    std::size_t number;
  };

  static bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

  std::vector<Column> columns_;
};

/// A line of the listing, split where the table begins.
struct Line {
  std::string_view text;
  std::string_view table;

  explicit Line(std::string_view whole) {
    const std::size_t split = std::min({whole.find("// |"), whole.find("// +"), whole.size()});
    text = trim(whole.substr(0, split));
    table = whole.substr(split);
  }

  std::uint64_t half_word() const {
    std::uint64_t bits = 0;
    const std::size_t start = text.rfind("/* 0x");
    if (start == npos) throw InputError("nvdisasm's listing has an instruction without its bits");
    const std::string_view digits = text.substr(start + 5);
    std::from_chars(digits.data(), digits.data() + digits.size(), bits, 16);
    return bits;
  }
};

/// The table lists only UR4 to UR62, though from sm_100 there are 80. The operand text shows
/// neither direction nor width, so each operand counts as reading and writing the widest range.
void add_unlisted_uniform_registers(Instruction& instruction) {
  constexpr std::size_t first_listed = 4;
  constexpr std::size_t last_listed = 62;
  constexpr std::size_t widest_operand = 8;
  const std::size_t count = instruction.sm_version >= 100 ? 80 : last_listed + 1;
  const std::string_view text =
      std::string_view(instruction.operands).substr(0, instruction.operands.find('`'));
  for (std::size_t at = 0; (at = text.find("UR", at)) != npos;) {
    at += 2;
    std::size_t first = count;  // URZ has no number.
    std::from_chars(text.data() + at, text.data() + text.size(), first);
    for (std::size_t number = first; number < std::min(first + widest_operand, count); ++number) {
      if (number >= first_listed && number <= last_listed) continue;
      instruction.reads.uniform.set(number);
      instruction.writes.uniform.set(number);
    }
  }
}

/// The table shows neither the predicates that `P2R R4, PR, RZ, 0x8` packs into a register, nor
/// those that `R2P PR, R4, 0x7e` sets. Under a mask in a register, each may keep its value.
void add_packed_predicates(Instruction& instruction) {
  constexpr std::uint32_t all = (1U << always_true) - 1;
  const std::string_view family = instruction.family();
  const bool packs = family == "P2R" || family == "UP2UR";
  const bool unpacks = family == "R2P" || family == "UR2UP";
  if (!packs && !unpacks) return;
  const auto file = family.starts_with('U') ? &Registers::uniform_predicate : &Registers::predicate;
  const bool is_known = instruction.operands.find(", 0x") != npos;
  const RegisterSet masked = is_known ? last_number(instruction) & all : all;
  if (packs || !is_known) instruction.reads.*file |= masked;
  if (unpacks) instruction.writes.*file |= masked;
}

/// Parses `/*04d0*/ @!P0 BRA target ; /* 0x… */` and the line below, which has the high word.
Instruction parse_instruction(const Line& first, const Line& second) {
  std::string_view text = first.text.substr(0, first.text.rfind("/* 0x"));
  Instruction instruction;
  instruction.word = Word(first.half_word(), second.half_word());
  if (text.empty()) {
    // nvdisasm prints only the bits of unreachable code, such as the code after an EXIT under -G.
    instruction.mnemonic = "UNREACHABLE";
    return instruction;
  }
  text = trim(text.substr(text.find("*/") + 2));
  text = text.substr(0, std::min(text.find("(*\""), text.rfind(';')));  // Drops any annotation.
  if (text.starts_with('@')) text = trim(text.substr(text.find(' ')));
  const std::size_t gap = std::min(text.find(' '), text.size());
  instruction.mnemonic = text.substr(0, gap);
  instruction.operands = trim(text.substr(gap));
  instruction.operation = classify(instruction.mnemonic);
  return instruction;
}

}  // namespace

CodeBySection parse_listing(std::string_view listing, std::uint32_t sm_version) {
  const std::vector<std::string_view> lines = split_lines(listing);
  CodeBySection sections;
  Code* code = nullptr;
  std::optional<LifeTable> table;
  std::vector<std::string_view> head;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const Line line(lines[at]);
    if (line.table.find("GPR") != npos || !head.empty()) head.push_back(line.table);
    if (!head.empty() && line.table.find('#') != npos) {
      table.emplace(head);
      head.clear();
    }
    if (line.text.starts_with(".section\t.text.")) {
      const std::string_view name = line.text.substr(line.text.find(".text."));
      code = &sections[std::string(name.substr(0, name.find(',')))];
    } else if (line.text.starts_with("/*") && code != nullptr && at + 1 < lines.size()) {
      const Line second(lines[++at]);
      code->push_back(parse_instruction(line, second));
      if (!table || second.table.empty()) throw InputError("nvdisasm gave no life ranges");
      table->read(second.table, code->back());
      code->back().sm_version = sm_version;
      add_unlisted_uniform_registers(code->back());
      add_packed_predicates(code->back());
    }
  }
  return sections;
}

}  // namespace tuner::tracer::nvidia
