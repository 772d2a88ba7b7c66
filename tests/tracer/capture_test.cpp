// The parts of a capture that need no GPU.
#include <cmath>
#include <cstring>
#include <random>
#include <set>

#include "platform/errors.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cubins.hpp"
#include "tests/support/made_up_capture.hpp"
#include "tests/support/sandbox.hpp"
#include "tracer/capture/agreement.hpp"
#include "tracer/capture/guess.hpp"
#include "tracer/capture/tensor_maps.hpp"
#include "tracer/nvidia/isa/memory_access.hpp"
#include "tracer/nvidia/splice/access_checks.hpp"

namespace tuner::test {
namespace {

using namespace tracer;
using namespace tracer::nvidia;
using page_map::TouchedPage;

constexpr std::uint64_t heap = 0x7f12'0000'0000;
constexpr std::uint64_t mebibyte = 1 << 20;

struct MadeUpDevice {
  MadeUpDevice() {
    for (std::uint64_t number = 0; number < 4; ++number) {
      memory[large(number)] = Bytes(mebibyte, '\0');
    }
  }

  static std::uint64_t large(std::uint64_t number) { return heap + number * 2 * mebibyte; }

  void plant(std::uint64_t holder, std::size_t offset, std::uint64_t pointer) {
    memory.at(holder).replace(offset, 8, bytes_of_values(std::vector{pointer}));
  }

  Guess guess(const std::vector<std::uint64_t>& parameters) {
    const auto find = [this](std::uint64_t address) -> std::optional<AddressRange> {
      for (const auto& [start, bytes] : memory) {
        if (const AddressRange range{start, bytes.size()}; range.holds(address)) return range;
      }
      return std::nullopt;
    };
    Guess made({find, [=, this](AddressRange part) {
                  const AddressRange whole = find(part.address).value_or(AddressRange());
                  REQUIRE(part.end() <= whole.end());
                  return memory.at(whole.address).substr(part.address - whole.address, part.bytes);
                }});
    made.add_targets(bytes_of_values(parameters), Clue::argument);
    made.complete();
    return made;
  }

  std::map<std::uint64_t, Bytes> memory;
};

using Clues = std::map<std::uint64_t, Clue>;

Clues clues_of(const std::vector<CapturedBuffer>& buffers) {
  Clues clues;
  for (const CapturedBuffer& buffer : buffers) clues[buffer.range.address] = buffer.clue;
  return clues;
}

TEST_CASE_METHOD(MadeUpDevice, "a guess follows pointers, and keeps those that are used") {
  plant(large(0), 4096 + 24, large(1) + 800);
  for (std::size_t at = 800; at < 60'000; at += 8) plant(large(1), at, heap - mebibyte);
  plant(large(1), 60'000, large(2));
  plant(large(2), 0, large(0));
  Guess made = guess({42, large(0) + 4096, heap - 8});
  CHECK(clues_of(made.buffers()) ==
        Clues{{large(0), Clue::argument}, {large(1), Clue::pointer}, {large(2), Clue::pointer}});

  const std::vector<TouchedPage> pages{{.address = large(1), .read = true, .written = true}};
  const Guess::Correction checked = made.correct(pages, true);
  REQUIRE(clues_of(checked.buffers) ==
          Clues{{large(0), Clue::argument}, {large(1), Clue::pointer}});
  CHECK_FALSE(checked.buffers[0].may_change);
  CHECK(checked.buffers[1].may_change);
  CHECK(checked.lost.empty());

  const Guess::Correction unchecked = made.correct(pages, false);
  CHECK(std::ranges::count(unchecked.buffers, true, &CapturedBuffer::may_change) == 3);
}

TEST_CASE_METHOD(MadeUpDevice, "what a guess missed is lost only if it was read and written") {
  const Guess::Correction correction =
      guess({large(0)})
          .correct({{.address = large(1), .read = true},
                    {.address = large(2), .written = true},
                    {.address = large(3), .read = true},
                    {.address = large(3) + page_map::page_bytes, .written = true},
                    {.address = 0x1000000, .read = true, .written = true}},
                   true);
  CHECK(std::ranges::count(correction.buffers, Clue::probe, &CapturedBuffer::clue) == 3);
  CHECK(correction.lost == std::vector<AddressRange>{{large(3), mebibyte}});
}

TEST_CASE_METHOD(MadeUpDevice, "small allocations that share a page are guessed together") {
  memory[large(4)] = memory[large(4) + 1024] = Bytes(100, '\0');
  const Guess::Correction correction =
      guess({large(4) + 1024})
          .correct({{.address = large(4), .read = true, .written = true}}, true);
  CHECK(clues_of(correction.buffers) ==
        Clues{{large(4), Clue::neighbour}, {large(4) + 1024, Clue::argument}});
  CHECK(correction.lost.empty());
}

TEST_CASE_METHOD(MadeUpDevice, "a tensor map in memory leads to its tensor") {
  constexpr std::uint64_t far = 8 * page_map::page_bytes;
  plant(large(0), far + 128, large(3) + 512);
  Guess made = guess({large(0)});
  REQUIRE(made.buffers().size() == 1);
  CHECK(clues_of(
            made.correct({{.address = large(0) + far, .has_map_of_read = true}}, true).buffers) ==
        Clues{{large(0), Clue::argument}, {large(3), Clue::probe}});
}

TEST_CASE("the page map gives back every page that was marked") {
  using namespace page_map;
  std::mt19937_64 random(GENERATE(1U, 2U, 3U));
  std::set<std::uint64_t> marked_words;
  std::vector<TouchedPage> expected;
  for (int number = 0; number < 6; ++number) {
    const std::uint64_t address = random() >> 15;
    marked_words.insert(address >> 32);
    marked_words.insert(
        (pages_offset_bytes + address / page_bytes % page_entries * entry_bytes) / 4 + 1);
    expected.push_back({.address = address / page_bytes * page_bytes, .written = true});
  }
  const auto pages = touched_pages([&](std::uint64_t offset, std::span<std::uint32_t> words) {
    REQUIRE(offset + words.size_bytes() <= total_bytes);
    std::ranges::fill(words, unmarked);
    for (const std::uint64_t word : marked_words) {
      if (word - offset / 4 < words.size()) words[word - offset / 4] = 0;
    }
  });
  for (const TouchedPage& page : expected) CHECK(std::ranges::count(pages, page) == 1);
}

TEST_CASE("every access gets a check, which nvdisasm reads as it is meant") {
  const std::string target = GENERATE("sm_80", "sm_90a", "sm_120");
  const Cubin cubin = compile(R"(
      extern "C" __global__ void walk(int** links, int* count, int at) {
        links[threadIdx.x][-3] += links[threadIdx.x][5];
        if (at > 0) atomicAdd(count, 1);
      })",
                              {}, target);
  const Code code = decode(cubin).at("walk");
  const auto result = std::get<CheckedKernel>(
      splice_access_checks(cubin, cubin.kernels().front(), code, heap + 2 * mebibyte, 1));
  CHECK(result.checked == 5);
  CHECK(result.unchecked == 0);
  std::string text;
  const Code probed = decode(Cubin(result.spliced.cubin)).at("walk");
  for (const Instruction& each : probed) {
    text += text_of(each) + '\n';
  }
  CHECK_THAT(text, has(", 0x200000\n") && has(", 0x7f12\n") && has("IMAD.WIDE R") &&
                       has(", -0xc, R") && has("+0x80000], RZ") && has("+0x80004], RZ"));
}

TEST_CASE("attention's copies get checks, and what no check sees is counted") {
  const Cubin attention = compile_attention();
  for (const auto& [name, code] : decode(attention)) {
    const auto result = std::get<CheckedKernel>(
        splice_access_checks(attention, *attention.find_kernel(name), code, heap, 12));
    CHECK(result.checked == std::ranges::count_if(code, [](const Instruction& each) {
            return memory_access(each).has_value();
          }));
    CHECK_FALSE(uses_textures(code));
  }
  const Cubin cubin = compile(R"(
      __device__ __noinline__ void put(int* to) { *to = 1; }
      extern "C" __global__ void calls(int* to) { put(to); }
      extern "C" __global__ void samples(cudaTextureObject_t from, float* to) {
        *to = tex1Dfetch<float>(from, threadIdx.x);
      })");
  const CodeByKernel code = decode(cubin);
  CHECK(std::get<CheckedKernel>(
            splice_access_checks(cubin, *cubin.find_kernel("calls"), code.at("calls"), heap, 1))
            .unchecked == 1);
  CHECK(uses_textures(code.at("samples")));
}

TEST_CASE("the type of elements shows in their data") {
  const float scale = GENERATE(0.01F, 1.0F, 50.0F);
  std::vector<float> reals = normal_values(4096, 1);
  std::vector<std::uint16_t> bf16;
  std::vector<std::uint16_t> fp16;
  std::vector<std::int32_t> integers;
  std::vector<double> doubles;
  for (float& value : reals) {
    const auto bits = std::bit_cast<std::uint32_t>(value *= scale);
    const auto narrow = std::bit_cast<std::uint32_t>(value * 0x1p-112F);
    bf16.push_back(static_cast<std::uint16_t>(bits >> 16));
    fp16.push_back(static_cast<std::uint16_t>((narrow >> 16 & 0x8000) | (narrow >> 13 & 0x7fff)));
    integers.push_back(static_cast<std::int32_t>(value * 1000));
    doubles.push_back(std::cbrt(static_cast<double>(value)));
  }
  CHECK(guess_real_type(bytes_of_values(reals)) == RealType::fp32);
  CHECK(guess_real_type(bytes_of_values(bf16)) == RealType::bf16);
  CHECK(guess_real_type(bytes_of_values(fp16)) == RealType::fp16);
  CHECK_FALSE(guess_real_type(bytes_of_values(integers)));
  CHECK_FALSE(guess_real_type(bytes_of_values(doubles)));
  CHECK_FALSE(guess_real_type(Bytes(4096, '\0')));
  CHECK(read_real(RealType::fp16, "\x01\xc1") == -2.501953125F);
}

TEST_CASE("a result is identical, within the runs' spread, or neither") {
  const std::vector<float> exact = normal_values(1024, 2);
  const auto rounded = [&](std::uint32_t seed) {
    std::vector<float> values = exact;
    for (std::size_t at = 0; const float noise : normal_values(exact.size(), seed)) {
      values[at++] += 1e-6F * noise;
    }
    return values;
  };
  const auto agreement = [&](const std::vector<float>& captured, bool noisy) {
    Agreement made(Bytes(4096, '\0'), bytes_of_values(captured));
    for (std::uint32_t run = 10; run < 15; ++run) {
      made.add_run(bytes_of_values(noisy ? rounded(run) : exact));
    }
    return made;
  };
  CHECK(agreement(exact, false).is_identical());
  CHECK(agreement(exact, false).is_within_spread());
  CHECK(agreement(exact, false).changed_words() == 1024);
  CHECK_FALSE(agreement(rounded(3), false).is_within_spread());
  CHECK_FALSE(agreement(rounded(3), true).is_identical());
  CHECK(agreement(rounded(3), true).is_within_spread());
  std::vector<float> spoiled = rounded(3);
  spoiled[700] = GENERATE(100.0F, NAN);
  CHECK_FALSE(agreement(spoiled, true).is_within_spread());
}

TEST_CASE("tensor maps are found wherever they lie in an argument") {
  // cuBLAS passed this map, of 4096 by 4096 halves, 176 bytes into its argument.
  constexpr std::array<std::uint32_t, 16> map{0xfc000000, 0x7f93,     0x46322, 0x200, 0, 0x10000000,
                                              0,          0,          0xfff,   0xfff, 0, 0,
                                              0,          0x3f000000, 0x3f,    0};
  tracer::Capture capture;
  capture.parameters = Bytes(176, '\0') +
                       Bytes(reinterpret_cast<const char*>(map.data()), sizeof(map)) +
                       Bytes(128, '\0');
  capture.arguments = {{0, capture.parameters.size()}};
  capture.buffers.emplace_back().range = {0x7f93fc000000, 32 << 20};
  CHECK(measure_tensor_maps(capture).bytes == 32 << 20);
  CHECK(measure_tensor_maps(capture).row_bytes == 128);
}

}  // namespace
}  // namespace tuner::test
