#include <fmt/core.h>

#include <algorithm>
#include <regex>

#include "cli/commands.hpp"
#include "harness/machine/toolkit.hpp"
#include "platform/json.hpp"
#include "tracer/binary/container.hpp"
#include "tracer/splice/splicer.hpp"

namespace tuner::cli {
namespace {

using namespace tracer;

std::regex read_pattern(const std::string& pattern) {
  try {
    return std::regex(pattern);
  } catch (const std::regex_error& error) {
    throw InputError(fmt::format("--kernel is no regular expression: {}", error.what()));
  }
}

/// A library has each kernel for many architectures. Where some can be traced, those will do.
std::vector<Container::Entry> entries_of_interest(const Container& container) {
  std::vector<Container::Entry> entries = container.entries();
  std::erase_if(entries,
                [](const auto& entry) { return find_architecture(entry.sm_version) == nullptr; });
  return entries.empty() ? container.entries() : entries;
}

class Listing {
 public:
  std::string text;
  Json document{{"kernels", Json::array()}, {"refused", Json::array()}};

  void add(const Cubin& cubin, const Kernel& kernel,
           const std::variant<ProbedKernel, Refusal>& result) {
    const std::size_t instructions = cubin.code(kernel).size() / instruction_bytes;
    text += fmt::format("{}: sm_{}, {} instructions, {} registers\n", kernel.name,
                        cubin.sm_version(), instructions, kernel.register_count);
    Json entry{{"name", kernel.name},
               {"sm_version", cubin.sm_version()},
               {"instructions", instructions},
               {"registers", kernel.register_count}};
    if (const auto* refusal = std::get_if<Refusal>(&result)) {
      text += fmt::format("  cannot be traced: {}\n", refusal->reason);
      entry["reason"] = refusal->reason;
      document["refused"].push_back(entry);
      return;
    }
    const auto& [plan, spliced] = std::get<ProbedKernel>(result);
    entry.update({{"sites", plan.table.site_offsets.size()},
                  {"registers_added", plan.registers_added},
                  {"preserved_percent", spliced.preserved_percent},
                  {"phases", Json::array()}});
    for (const Phase& phase : plan.table.phases) {
      const std::uint32_t from = plan.table.site_offsets[phase.from_site];
      const std::uint32_t to = plan.table.site_offsets[phase.to_site];
      text += fmt::format("  {:#06x}-{:#06x}  {}\n", from, to, phase.name);
      entry["phases"].push_back(
          {{"name", phase.name}, {"kind", phase.kind}, {"from_offset", from}, {"to_offset", to}});
    }
    document["kernels"].push_back(entry);
  }
};

Listing list_kernels(const Container& container, const std::regex& wanted) {
  const Path nvdisasm = harness::require_cuda_tool("nvdisasm");
  Listing listing;
  for (const Container::Entry& entry : entries_of_interest(container)) {
    const Cubin cubin = container.unpack(entry);
    Splicer splicer(nvdisasm);
    for (const Kernel& kernel : cubin.kernels()) {
      if (!std::regex_search(kernel.name, wanted)) continue;
      listing.add(cubin, kernel, splicer.splice(cubin.bytes(), kernel.name, unused_rings));
    }
  }
  if (listing.text.empty()) listing.text = "No compiled kernel was found.\n";
  return listing;
}

}  // namespace

ExitCode inspect(const InspectOptions& options, const Console& console) {
  const std::regex wanted = read_pattern(options.kernel);
  Bytes bytes = read_file(options.binary, std::size_t{4} << 30);
  try {
    const Listing listing = list_kernels(Container(std::move(bytes)), wanted);
    console.result(listing.text, listing.document);
    return listing.document["kernels"].empty() ? ExitCode::answer_is_no : ExitCode::done;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", options.binary, error.what()));
  }
}

}  // namespace tuner::cli
