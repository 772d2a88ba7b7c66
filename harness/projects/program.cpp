#include "harness/projects/program.hpp"

#include <fmt/core.h>

#include "harness/job/timer_protocol.hpp"
#include "platform/installation.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

namespace protocol = timer_protocol;
using Clock = std::chrono::steady_clock;

constexpr std::size_t largest_output_bytes = std::size_t{1} << 30;
constexpr std::size_t stderr_tail_bytes = 2000;

std::optional<protocol::Region> parse_region(const Bytes& text) {
  try {
    return parse_json(text, 3).get<protocol::Region>();
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace

std::string call_request(const Shape& shape, std::uint64_t seed, const Path& output) {
  return dump({{"version", 1}, {"shape", shape.by_name}, {"seed", seed}, {"output", output}}) +
         '\n';
}

Program::Program(const PrivateCopy& copy, const std::vector<std::string>& words, CacheState l2,
                 std::chrono::seconds timeout)
    : timeout_(timeout) {
  requests_.hold_open();
  regions_.hold_open();
  Command command = copy.command(words);
  command.environment.insert(
      {{"CUDA_INJECTION64_PATH", installation::internal("libtuner-timer.so")},
       {protocol::kernels_variable, installation::internal("tensors.fatbin")},
       {protocol::file_variable, pipes_.path() / "stretches"},
       {protocol::l2_variable, name_of(l2)}});
  command.input = pipes_.path() / "requests";
  command.deadline = std::chrono::hours(24 * 7);  // Each call has its own deadline.
  command.stop = stop_.get_token();
  ending_ = std::async(std::launch::async, [&copy, command, pipes = pipes_.path()] {
    return copy.run(command, {pipes});
  });
}

Program::~Program() { stop_.request_stop(); }

Answer Program::stop_and_blame(bool is_overdue) {
  stop_.request_stop();
  Completion ending;
  try {
    ending = ending_.get();
  } catch (const Unavailable& error) {
    return failure(Verdict::crash, error.what());
  }
  const std::string_view log = trim(ending.err);
  const std::string_view stderr_tail =
      log.substr(log.size() - std::min(log.size(), stderr_tail_bytes));
  if (is_overdue) {
    return failure(Verdict::hang,
                   fmt::format("no output came within {} s\n{}", timeout_.count(), stderr_tail));
  }
  return failure(Verdict::crash, fmt::format("the program {} before its output came\n{}",
                                             ending.describe(), stderr_tail));
}

std::variant<ProgramCall, Answer> Program::call(const Shape& shape, std::uint32_t seed) {
  const Clock::time_point start = Clock::now();
  const auto is_overdue = [&] { return Clock::now() > start + timeout_; };
  requests_.write(call_request(shape, seed, pipes_.path() / "output"));
  std::optional<Bytes> output = output_.receive(largest_output_bytes, [&] {
    return is_overdue() || ending_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  if (!output) return stop_and_blame(is_overdue());
  if (output->size() > largest_output_bytes) {
    return failure(Verdict::wrong_answer, "its output is beyond the limit of 1 GiB");
  }

  const auto region = parse_region(regions_.take_waiting());
  const std::chrono::duration<double, std::micro> wall_time = Clock::now() - start;
  if (!region || region->kernels.empty() || region->microseconds <= 0 ||
      region->microseconds > wall_time.count()) {
    return failure(Verdict::off_limits,
                   "each call must start the profiler once, run at least one kernel, and stop it "
                   "before it writes its output");
  }
  return ProgramCall{*std::move(output), region->microseconds, region->megahertz, region->kernels,
                     region->kernels_outside};
}

}  // namespace tuner::harness
