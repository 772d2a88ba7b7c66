#include "tracer/nvidia/decode/source_lines.hpp"

#include <charconv>

#include "platform/errors.hpp"
#include "platform/text.hpp"
#include "tracer/nvidia/decode/nvdisasm.hpp"
#include "tracer/nvidia/isa/word.hpp"

namespace tuner::tracer::nvidia {
namespace {

constexpr std::string_view note_start = "//## File \"";

/// Parses the first location in `//## File "a.cu", line 2 inlined at "b.cu", line 4`. The next note
/// repeats the call site.
SourceLine parse_note(std::string_view note) {
  constexpr std::string_view between = "\", line ";
  note.remove_prefix(note_start.size());
  const std::size_t end = note.find(between);
  if (end == std::string_view::npos) throw InputError("nvdisasm gave a file without a line");
  SourceLine place{std::string(note.substr(0, end))};
  std::from_chars(note.data() + end + between.size(), note.data() + note.size(), place.line);
  return place;
}

std::vector<InlineChain> read_notes(const Cubin& cubin, const Kernel& kernel, const Path& nvdisasm,
                                    std::string_view table, const std::string& option) {
  std::vector<InlineChain> chains(cubin.code(kernel).size() / instruction_bytes);
  if (!cubin.elf().find_section(table)) return chains;
  const std::string listing = disassemble(cubin, {kernel.symbol}, {option}, nvdisasm);
  InlineChain chain;
  bool chain_is_complete = true;
  for (const std::string_view whole : split_lines(listing)) {
    const std::string_view line = trim(whole);
    if (line.starts_with(note_start)) {
      if (chain_is_complete) chain.clear();
      chain.push_back(parse_note(line));
      chain_is_complete = line.find(" inlined at \"") == std::string_view::npos;
    } else if (line.starts_with("/*")) {
      std::size_t offset = 0;
      std::from_chars(line.data() + 2, line.data() + line.size(), offset, 16);
      if (offset / instruction_bytes < chains.size()) chains[offset / instruction_bytes] = chain;
      chain_is_complete = true;
    } else if (line.ends_with(':') && !line.starts_with(".L_")) {
      // Another function begins. Functions that ptxas supplies have no notes of their own.
      chain.clear();
    }
  }
  return chains;
}

}  // namespace

std::vector<InlineChain> read_source_lines(const Cubin& cubin, const Kernel& kernel,
                                           const Path& nvdisasm) {
  return read_notes(cubin, kernel, nvdisasm, ".debug_line", "-gi");
}

std::vector<std::uint32_t> read_ptx_lines(const Cubin& cubin, const Kernel& kernel,
                                          const Path& nvdisasm) {
  std::vector<std::uint32_t> lines;
  for (const InlineChain& chain :
       read_notes(cubin, kernel, nvdisasm, ".nv_debug_line_sass", "-gp")) {
    lines.push_back(chain.empty() ? 0 : chain.front().line);
  }
  return lines;
}

}  // namespace tuner::tracer::nvidia
