// tuner-library-survey COUNT [SM [LIBRARY...]]: draws kernels from the libraries, by default the
// installed cuBLAS and cuDNN, each as likely as any other, splices and verifies each, and prints
// what became of them. It fails if under 99% pass.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <random>
#include <span>
#include <thread>

#include "harness/machine/toolkit.hpp"
#include "tracer/nvidia/binary/container.hpp"
#include "tracer/nvidia/splice/splicer.hpp"

namespace tuner {
namespace {

using namespace tracer;
using namespace tracer::nvidia;

struct Place {
  std::size_t library;
  std::size_t entry;

  auto operator<=>(const Place&) const = default;
};

using Sample = std::map<Place, std::vector<Kernel>>;

struct Tally {
  std::size_t kernels = 0;
  std::size_t with_registers_added = 0;
  std::size_t with_occupancy_lost = 0;
  std::size_t with_sites_dropped = 0;
  std::size_t with_one_body = 0;
  std::vector<double> preserved_percent;
  std::vector<std::string> refusals;

  void add(const Kernel& kernel, const std::variant<ProbedKernel, Refusal>& result) {
    ++kernels;
    if (const auto* refusal = std::get_if<Refusal>(&result)) {
      refusals.push_back(fmt::format("{}: {}", kernel.name, refusal->reason));
      return;
    }
    const auto& [hash, plan, spliced, rings] = std::get<ProbedKernel>(result);
    preserved_percent.push_back(spliced.preserved_percent);
    if (plan->registers_added > 0) ++with_registers_added;
    if (!rings.sample) ++with_one_body;
    if (plan->sites_dropped > 0) ++with_sites_dropped;
    if (resident_warps(plan->architecture, plan->kernel.register_count) <
        resident_warps(plan->architecture, kernel.register_count)) {
      ++with_occupancy_lost;
    }
  }
};

std::vector<Container> read_libraries(std::span<const std::string> files) {
  constexpr std::size_t most_bytes = std::size_t{4} << 30;
  std::vector<Container> libraries;
  for (const std::string& file : files) libraries.emplace_back(read_file(file, most_bytes));
  if (!libraries.empty()) return libraries;
  for (const char* name :
       {"libcublas.so.13", "libcublasLt.so.13", "libcudnn_adv.so.9", "libcudnn_cnn.so.9",
        "libcudnn_engines_precompiled.so.9", "libcudnn_ops.so.9"}) {
    for (const Path& folder : harness::cudnn_search_folders()) {
      if (!exists(folder / name)) continue;
      libraries.emplace_back(read_file(folder / name, most_bytes));
      break;
    }
  }
  return libraries;
}

Sample draw(const std::vector<Container>& libraries, std::uint32_t sm_version, std::size_t count) {
  std::vector<std::pair<Place, Kernel>> all;
  for (std::size_t library = 0; library < libraries.size(); ++library) {
    const std::vector<Container::Entry>& entries = libraries[library].entries();
    for (std::size_t entry = 0; entry < entries.size(); ++entry) {
      if (entries[entry].sm_version != sm_version) continue;
      const Cubin cubin = libraries[library].unpack(entries[entry]);
      for (const Kernel& kernel : cubin.kernels()) all.emplace_back(Place{library, entry}, kernel);
    }
  }
  fmt::print("{} libraries hold {} kernels for sm_{}\n", libraries.size(), all.size(), sm_version);
  std::ranges::shuffle(all,
                       std::mt19937(1));  // NOLINT(bugprone-random-generator-seed): it must repeat.
  Sample sample;
  for (const auto& [place, kernel] : std::span(all).first(std::min(count, all.size()))) {
    sample[place].push_back(kernel);
  }
  return sample;
}

Tally splice_all(const std::vector<Container>& libraries, Sample sample) {
  const Path nvdisasm = harness::require_cuda_tool("nvdisasm");
  RingLayout rings = plan_rings(ProbeKind::pipeline, {{65536, 1, 1}, {128, 1, 1}}, 1U << 30);
  rings.sms = 132;
  rings.blocks_on_sm = 1;
  Tally tally;
  std::mutex mutex;
  const auto take = [&] {
    const std::scoped_lock lock(mutex);
    return sample.empty() ? Sample::node_type() : sample.extract(sample.begin());
  };
  std::vector<std::jthread> workers(std::max(std::thread::hardware_concurrency(), 1U));
  for (std::jthread& worker : workers) {
    worker = std::jthread([&] {
      while (const auto next = take()) {
        const Container& library = libraries[next.key().library];
        const Cubin cubin = library.unpack(library.entries()[next.key().entry]);
        Splicer splicer(nvdisasm);
        splicer.expect(cubin, next.mapped());
        for (const Kernel& kernel : next.mapped()) {
          const auto result = splicer.splice(cubin.bytes(), kernel.name, rings);
          const std::scoped_lock lock(mutex);
          tally.add(kernel, result);
        }
      }
    });
  }
  workers.clear();
  return tally;
}

bool survey(std::size_t count, std::uint32_t sm_version, std::span<const std::string> files) {
  const std::vector<Container> libraries = read_libraries(files);
  Tally tally = splice_all(libraries, draw(libraries, sm_version, count));
  for (const std::string& refusal : tally.refusals) fmt::print("refused: {}\n", refusal);
  std::vector<double>& preserved = tally.preserved_percent;
  fmt::print("{} of {} spliced and verified\n", preserved.size(), tally.kernels);
  if (preserved.empty()) return false;
  std::ranges::sort(preserved);
  fmt::print("instructions unchanged: {:.1f}% at the least, {:.1f}% at the median\n",
             preserved.front(), preserved[preserved.size() / 2]);
  fmt::print("registers added to {}, which cost {} of them occupancy; sites dropped in {}\n",
             tally.with_registers_added, tally.with_occupancy_lost, tally.with_sites_dropped);
  fmt::print("{} cannot have two bodies, so all their blocks would record\n", tally.with_one_body);
  return tally.refusals.size() * 100 <= tally.kernels;
}

}  // namespace
}  // namespace tuner

int main(int count, char** words) {
  try {
    const std::vector<std::string> arguments(words + 1, words + count);
    const auto sm_version =
        static_cast<std::uint32_t>(arguments.size() > 1 ? std::stoul(arguments[1]) : 90);
    const auto files = std::span(arguments).subspan(std::min<std::size_t>(arguments.size(), 2));
    return tuner::survey(std::stoul(arguments.at(0)), sm_version, files) ? 0 : 1;
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(
        stderr, "usage: tuner-library-survey COUNT [SM [LIBRARY...]] (%s)\n", error.what()));
    return 2;
  }
}
