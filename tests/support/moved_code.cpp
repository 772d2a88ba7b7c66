#include "tests/support/moved_code.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "platform/text.hpp"
#include "tests/support/cubins.hpp"
#include "tracer/nvidia/binary/excerpt.hpp"
#include "tracer/nvidia/decode/nvdisasm.hpp"
#include "tracer/nvidia/isa/encoder.hpp"
#include "tracer/nvidia/verify/comparison.hpp"

namespace tuner::test {
namespace {

using namespace tracer;
using namespace tracer::nvidia;

struct Line {
  std::uint64_t offset = 0;
  std::string text;  ///< With the name of any function that starts here.
};

using Lines = std::vector<Line>;
using Inserted = std::map<std::string, std::vector<std::uint32_t>>;

/// nvdisasm numbers labels as it meets them, also in debug tables, so the numbers mean nothing.
void replace_labels(std::string& text, const std::map<std::string, std::size_t>& line_by_label) {
  constexpr std::string_view prefix = ".L_x_";
  for (std::size_t at = 0; (at = text.find(prefix)) != std::string::npos;) {
    const std::size_t length = text.find_first_not_of("0123456789", at + prefix.size()) - at;
    text.replace(at, length, fmt::format("line{}", line_by_label.at(text.substr(at, length))));
  }
}

/// By kernel, all but the inserted instructions. Labels pass on to the next line that is kept.
std::map<std::string, Lines> list(const Cubin& cubin, const std::set<std::uint32_t>& symbols,
                                  const Inserted& inserted) {
  const bool is_slow_to_read = cubin.bytes().size() > std::size_t{1} << 20;
  const std::string listing =
      disassemble(is_slow_to_read ? excerpt(cubin, symbols) : cubin, symbols, {}, nvdisasm());
  std::map<std::string, Lines> kernels;
  Lines* lines = nullptr;
  std::span<const std::uint32_t> skipped;
  std::map<std::string, std::size_t> line_by_label;
  std::string function;
  for (const std::string_view whole : split_lines(listing)) {
    const std::string_view line = trim(whole);
    if (line.starts_with(".text.") && line.ends_with(':')) {
      const std::string name(line.substr(6, line.size() - 7));
      lines = &kernels[name];
      skipped = inserted.contains(name) ? std::span(inserted.at(name)) : decltype(skipped)();
    } else if (line.starts_with(".L_") && lines != nullptr) {
      line_by_label[std::string(line.substr(0, line.size() - 1))] = lines->size();
    } else if (line.ends_with(':')) {
      function = line;
    } else if (line.starts_with("/*") && lines != nullptr) {
      const std::uint64_t offset = std::strtoull(&line[2], nullptr, 16);
      if (std::ranges::binary_search(skipped, offset)) continue;
      std::string text = std::exchange(function, {}) += trim(line.substr(line.find("*/") + 2));
      for (std::size_t at = 0; (at = text.find(".reuse")) != std::string::npos;) text.erase(at, 6);
      std::erase(text, ' ');
      lines->push_back({offset, text});
    }
  }
  for (auto& [name, kept] : kernels) {
    for (Line& line : kept) replace_labels(line.text, line_by_label);
  }
  return kernels;
}

/// nvdisasm shows two kinds of code offset as plain numbers: a MOV's, and a BRX's way back to the
/// start of the section.
bool is_same(const Lines& before, const Lines& after, std::size_t at) {
  const std::string& was = before[at].text;
  const std::string& now = after[at].text;
  const std::size_t number = was.find("0x");
  if (number == std::string::npos || !now.starts_with(was.substr(0, number))) return was == now;
  char* old_rest = nullptr;
  char* new_rest = nullptr;
  const std::uint64_t old_value = std::strtoull(&was[number], &old_rest, 16);
  const std::uint64_t new_value = std::strtoull(&now[number], &new_rest, 16);
  if (std::string_view(old_rest) != new_rest) return false;
  if (was.find("BRX") != std::string::npos) return new_value == after[at].offset + 16;
  if (old_value == new_value) return true;
  const std::size_t named = old_value / 16;
  if (was.find("MOV") == std::string::npos || named == 0 || named >= before.size()) return false;
  if (before[named].text.find("LEPC") != std::string::npos && new_value == after[named].offset) {
    return true;
  }
  return before[named - 1].text.find("CALL") != std::string::npos &&
         new_value == after[named - 1].offset + 16;
}

std::optional<std::string> find_difference(const Lines& before, const Lines& after) {
  if (before.empty() || before.size() != after.size()) return "wrong: the listing's length";
  for (std::size_t at = 0; at < before.size(); ++at) {
    if (!is_same(before, after, at)) {
      return fmt::format("wrong: {} became {}", before[at].text, after[at].text);
    }
  }
  return std::nullopt;
}

}  // namespace

Insertions nops_in(const Code& code, std::size_t step) {
  Insertions insertions;
  for (std::size_t at = 0; at < code.size(); at += step) {
    insertions[{at, Site::Arrivals::from_above}] = {sass::nop()};
    insertions[{at, Site::Arrivals::all}] = {sass::nop()};
  }
  return insertions;
}

Complaints move_and_compare(const Cubin& cubin, std::span<const Kernel> kernels,
                            const CodeByKernel& code, std::size_t step) {
  Complaints complaints;
  Inserted inserted;
  std::set<std::uint32_t> symbols;
  Cubin moved = cubin;
  for (const Kernel& kernel : kernels) {
    const Code& original = code.at(kernel.name);
    if (const auto obstacle = find_obstacle(moved, kernel, original)) {
      complaints[kernel.name] = "refused: " + *obstacle;
      continue;
    }
    Spliced spliced = insert_code(moved, kernel, original, nops_in(original, step));
    moved = Cubin(std::move(spliced.cubin));
    const auto verdict =
        compare_with_original(cubin, moved, kernel.name, original, spliced.inserted);
    if (const auto* fault = std::get_if<Fault>(&verdict)) {
      complaints[kernel.name] = "wrong: " + fault->problem;
    }
    inserted[kernel.name] = spliced.inserted;
    symbols.insert(kernel.symbol);
  }
  auto before = list(cubin, symbols, {});
  auto after = list(moved, symbols, inserted);
  for (const auto& [name, offsets] : inserted) {
    if (const auto difference = find_difference(before[name], after[name])) {
      complaints[name] = *difference;
    }
  }
  return complaints;
}

}  // namespace tuner::test
