#include "agent/prompt_size.hpp"
#include "agent/tools/messages.hpp"
#include "platform/installation.hpp"
#include "tests/support/catch.hpp"

namespace tuner::test {
namespace {

using namespace agent;

TEST_CASE("each generation of GPU gets its own guide") {
  const Prompts prompts(installation::shared("prompts"));
  for (const auto& [architecture, heading] : std::map<std::string, std::string>{
           {"sm_75", "guide to Turing"},
           {"sm_80", "guide to Ampere"},
           {"sm_89", "guide to Ampere and Ada"},
           {"sm_90", "guide to Hopper"},
           {"sm_90a", "guide to Hopper"},
           {"sm_100a", "Blackwell with tensor memory"},
           {"sm_110a", "Blackwell with tensor memory"},
           {"sm_120a", "Blackwell in RTX cards"},
           {"sm_130a", "This GPU is sm_130a, for which there is no guide"},
           {"gfx942", "This GPU is AMD's"}}) {
    Briefing briefing;
    briefing.architecture = architecture;
    briefing.is_amd = architecture.starts_with("gfx");
    const std::string text = system_prompt(prompts, briefing);
    CHECK_THAT(text, has(heading));
    CHECK((text.find("guide to Hopper") != std::string::npos) == architecture.starts_with("sm_90"));
  }
}

TEST_CASE("the guides fit the kernel's kind and the chip") {
  using enum KernelKind::Limit;
  const Prompts prompts(installation::shared("prompts"));
  const auto prompt_for = [&](const char* architecture, const KernelKind& kernel) {
    Briefing briefing;
    briefing.architecture = architecture;
    briefing.kernel = kernel;
    briefing.chip = {58, 99 << 10, 48 << 20};
    return system_prompt(prompts, briefing);
  };
  CHECK_THAT(prompt_for("sm_89", {{memory}}),
             has("bound by memory") && has("58 SMs") && has("1536 threads") && has("no TMA") &&
                 has("\"measured\"") && !has("bound by compute") && !has("ldmatrix"));
  CHECK_THAT(prompt_for("sm_90a", {{compute, launch}}),
             has("bound by compute") && has("bound by their launch") && !has("bound by memory") &&
                 !has("guide to Hopper"));
  CHECK_THAT(prompt_for("sm_90a", {{tensor}, true, false}),
             has("guide to Hopper") && !has("pipelines of `mma.sync`") && !has("are bound by"));
  CHECK_THAT(prompt_for("sm_80", {{memory}, true, true}),
             has("guide to Ampere") && has("pipelines of `mma.sync`") && has("bound by memory"));
  CHECK_THAT(prompt_for("sm_75", {{}, true, true}),
             has("guide to Turing") && !has("pipelines of `mma.sync`"));
  CHECK_THAT(prompt_for("sm_130a", {}), has("there is no guide") && has("bound by memory") &&
                                            has("bound by compute") && has("their launch"));
}

TEST_CASE("spaces and dropped reasoning are not taken for a cut prompt") {
  std::string code;
  while (code.size() < 40'000) code += "sum += x[at] * y[at];\n";
  const auto is_cut = [](const std::vector<Message>& messages, std::int64_t counted,
                         std::int64_t earlier = 0) {
    return find_cut_prompt({"", {}, messages}, counted, earlier).has_value();
  };
  CHECK(is_cut({{"user", code}}, 4096));
  CHECK_FALSE(is_cut({{"user", code}}, 9000));
  CHECK_FALSE(is_cut({{"user", code + std::string(100'000, ' ')}}, 9000));
  CHECK_FALSE(is_cut({{"user", code}, {"assistant", code + code}}, 9000));
  CHECK(is_cut({{"user", code}, {"tool", "edited"}}, 9000, 9000));
  CHECK_FALSE(is_cut({{"user", code}, {"tool", "edited"}}, 9010, 9000));
}

}  // namespace
}  // namespace tuner::test
