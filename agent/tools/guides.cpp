#include "agent/tools/guides.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "platform/text.hpp"

namespace tuner::agent {
namespace {

struct Generation {
  int sm_version = 0;
  const char* tensor_guide = "";
  int threads_in_sm = 0;

  bool has_cp_async() const { return sm_version >= 80; }
  bool has_tma() const { return sm_version >= 90; }
};

constexpr auto generations = std::to_array<Generation>({{75, "turing", 1024},
                                                        {80, "ampere", 2048},
                                                        {86, "ampere", 1536},
                                                        {87, "ampere", 1536},
                                                        {88, "ampere", 1536},
                                                        {89, "ampere", 1536},
                                                        {90, "hopper", 2048},
                                                        {100, "blackwell", 2048},
                                                        {103, "blackwell", 2048},
                                                        {110, "blackwell", 1536},
                                                        {120, "blackwell_rtx", 1536},
                                                        {121, "blackwell_rtx", 1536}});

std::optional<Generation> find_generation(std::string_view architecture) {
  int sm_version = 0;
  if (architecture.starts_with("sm_")) {
    std::from_chars(architecture.begin() + 3, architecture.end(), sm_version);
  }
  const auto* found = std::ranges::find(generations, sm_version, &Generation::sm_version);
  return found == generations.end() ? std::nullopt : std::optional(*found);
}

const char* describe_copies(const Generation& generation) {
  if (generation.has_tma()) return "`cp.async`, TMA and clusters";
  return generation.has_cp_async() ? "`cp.async`, but no TMA and no clusters"
                                   : "no `cp.async`, no TMA and no clusters";
}

std::string describe_chip(const Prompts& prompts, const Briefing& briefing,
                          const Generation& generation) {
  const ChipSizes& chip = briefing.chip;
  return prompts.render("chip", {{"architecture", briefing.architecture},
                                 {"sms", std::to_string(chip.sms)},
                                 {"cache", describe_bytes(chip.l2_bytes)},
                                 {"threads", std::to_string(generation.threads_in_sm)},
                                 {"shared", describe_bytes(chip.shared_bytes_per_block)},
                                 {"copies", describe_copies(generation)}});
}

/// A kernel without MMAs whose limit is unknown gets all three, which tells nothing about it.
std::vector<std::string> limit_guides(const KernelKind& kernel) {
  using enum KernelKind::Limit;
  const bool needs_all = kernel.limits.empty() && !kernel.multiplies_matrices;
  std::vector<std::string> guides;
  for (const auto& [limit, name] :
       {std::pair(memory, "memory"), std::pair(compute, "compute"), std::pair(launch, "launch")}) {
    if (needs_all || kernel.limits.contains(limit)) guides.emplace_back(name);
  }
  return guides;
}

}  // namespace

std::string write_guides(const Prompts& prompts, const Briefing& briefing) {
  if (briefing.is_amd) return prompts.render("amd");
  const auto generation = find_generation(briefing.architecture);
  const char* tensor_name = generation ? generation->tensor_guide : "nvidia";
  std::string tensor_guide = prompts.render(tensor_name, {{"architecture", briefing.architecture}});
  if (!briefing.kernel) return tensor_guide;

  const KernelKind& kernel = *briefing.kernel;
  // A user's own guide to the chip may be about any kind of kernel.
  const bool needs_tensor_guide = kernel.multiplies_matrices || prompts.is_overridden(tensor_name);
  std::vector<std::string> guides{generation && !needs_tensor_guide
                                      ? describe_chip(prompts, briefing, *generation)
                                      : tensor_guide};
  if (kernel.has_mma_sync && (!generation || generation->has_cp_async())) {
    guides.push_back(prompts.render("mma_sync"));
  }
  for (const std::string& name : limit_guides(kernel)) guides.push_back(prompts.render(name));
  return fmt::format("{}", fmt::join(guides, "\n"));
}

}  // namespace tuner::agent
