#include "tracer/isa/nvidia/decoder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <span>

#include "platform/errors.hpp"
#include "platform/process.hpp"
#include "platform/text.hpp"
#include "tracer/isa/nvidia/encoder.hpp"

namespace tuner::tracer {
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

/// From `/*04d0*/ @!P0 BRA target ; /* 0x… */` and the line below, which has the high word.
Instruction parse_instruction(const Line& first, const Line& second) {
  std::string_view text = first.text.substr(0, first.text.rfind("/* 0x"));
  text = trim(text.substr(text.find("*/") + 2));
  if (text.ends_with(';')) text.remove_suffix(1);
  if (text.starts_with('@')) text = trim(text.substr(text.find(' ')));
  const std::size_t gap = std::min(text.find(' '), text.size());
  Instruction instruction;
  instruction.word = Word(first.half_word(), second.half_word());
  instruction.mnemonic = text.substr(0, gap);
  instruction.operands = trim(text.substr(gap));
  instruction.operation = classify(instruction.mnemonic);
  return instruction;
}

CodeByKernel parse_listing(std::string_view listing) {
  constexpr std::string_view section_prefix = ".text.";
  const std::vector<std::string_view> lines = split_lines(listing);
  CodeByKernel kernels;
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
    if (line.text.starts_with(section_prefix) && line.text.ends_with(':')) {
      const std::size_t length = line.text.size() - section_prefix.size() - 1;
      code = &kernels[std::string(line.text.substr(section_prefix.size(), length))];
    } else if (line.text.starts_with("/*") && code != nullptr && at + 1 < lines.size()) {
      const Line second(lines[++at]);
      code->push_back(parse_instruction(line, second));
      if (!table || second.table.empty()) throw InputError("nvdisasm gave no life ranges");
      table->read(second.table, code->back());
    }
  }
  return kernels;
}

/// With life ranges, nvdisasm leaves out the NOPs that pad the end. Any other difference from the
/// file would have the analyses reason about other code.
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

}  // namespace

CodeByKernel decode(const Cubin& cubin, const Path& nvdisasm) {
  const TemporaryFolder folder;
  // With life ranges, nvdisasm 13 rejects a count of 255. Such a kernel uses nothing above R252.
  write_file(folder.path() / "module.cubin", cubin.with_register_counts_at_most(254));
  const Completion listing = run({.program = nvdisasm,
                                  .arguments = {"-c", "-hex", "-lrm", "narrow", "module.cubin"},
                                  .folder = folder.path(),
                                  .output_limit_bytes = std::size_t{1} << 30});
  if (!listing.succeeded()) {
    throw InputError(
        fmt::format("nvdisasm {}: {}", listing.describe(), clip(trim(listing.err), 500)));
  }
  CodeByKernel kernels = parse_listing(listing.out);
  for (const Kernel& kernel : cubin.kernels()) {
    match_to_bytes(kernels[kernel.name], cubin.code(kernel), kernel.name);
  }
  return kernels;
}

}  // namespace tuner::tracer
