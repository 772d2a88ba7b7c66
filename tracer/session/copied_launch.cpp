#include "tracer/session/copied_launch.hpp"

#include "platform/timed_step.hpp"
#include "tracer/capture/tensor_maps.hpp"

namespace tuner::tracer {

void CopiedLaunch::take_turn() {
  if (!turn_) turn_.lock();
}

void CopiedLaunch::restore() {
  constexpr int most_processes = 8;
  take_turn();
  if (context_.process && context_.process->card() != gpu_.card) context_.process.reset();
  for (int number = 1; !is_restored_ && !failure_; ++number) {
    const TimedStep step("measuring: await a restore");
    if (!context_.process) {
      context_.process = std::make_unique<RelaunchProcess>(gpu_, folder_, context_.run_confined);
    }
    const serving::Message answer =
        context_.process->ask(restore_, Timeout(restore_.timeout_seconds));
    if (const auto* facts = std::get_if<Facts>(&answer)) {
      if (!facts_) facts_ = *facts;
      restore_.scratch_address = facts->scratch_address;
      is_restored_ = true;
      const std::scoped_lock lock(context_.facts_mutex);
      context_.facts_by_card[gpu_.card] = *facts;
      return;
    }
    context_.process.reset();
    const auto& failed = std::get<serving::Failed>(answer);
    if (!failed.new_process_may_succeed || number == most_processes) {
      failure_ = {"its copy failed: " + failed.reason};
    }
  }
}

void CopiedLaunch::end_process() {
  context_.process.reset();
  is_restored_ = false;
}

template <class Answer>
std::variant<Answer, Refusal> CopiedLaunch::ask(const serving::Message& request, Timeout timeout) {
  restore();
  if (failure_) return *failure_;
  serving::Message answer = context_.process->ask(request, timeout);
  const auto* failed = std::get_if<serving::Failed>(&answer);
  if (failed == nullptr) return std::get<Answer>(std::move(answer));
  if (failed->ends_process) end_process();
  return Refusal{failed->reason};
}

void CopiedLaunch::derive_facts() {
  const std::scoped_lock lock(context_.facts_mutex);
  const auto earlier = context_.facts_by_card.find(gpu_.card);
  if (!options_.occupancy || earlier == context_.facts_by_card.end()) return;
  restore_.scratch_address = earlier->second.scratch_address;
  facts_ = {.peaks = earlier->second.peaks,
            .occupancy = *options_.occupancy,
            .warps_to_hold = options_.warps_to_hold,
            .scratch_address = restore_.scratch_address,
            .tensor_maps = measure_tensor_maps(restore_.capture)};
}

std::variant<PrivateLaunch::Facts, Refusal> CopiedLaunch::facts() {
  if (!facts_) derive_facts();
  if (!facts_ && !turn_) {
    // The launch that has the turn may find what this one needs.
    turn_.lock();
    derive_facts();
    if (facts_) turn_.unlock();
  }
  if (!facts_) restore();
  if (facts_) return *facts_;
  return failure_.value_or(Refusal{});
}

std::variant<PrivateLaunch::Counters, Refusal> CopiedLaunch::count(const Bytes& binary,
                                                                   std::size_t words,
                                                                   bool with_maps,
                                                                   Timeout timeout) {
  return ask<Counters>(serving::Count{binary, words, with_maps, timeout.count()}, timeout);
}

std::variant<PrivateLaunch::Times, Refusal> CopiedLaunch::time(const Bytes& binary,
                                                               Restoring restoring,
                                                               Timeout timeout) {
  return ask<Times>(
      serving::Time{binary == restore_.capture.cubin ? std::nullopt : std::optional(binary),
                    timeout.count(), restoring == Restoring::before_each_launch, options_.is_brief},
      timeout);
}

std::variant<DramBytes, Refusal> CopiedLaunch::dram_bytes(Restoring restoring, Timeout timeout) {
  take_turn();
  if (options_.is_brief || context_.cupti.empty()) {
    return Refusal{"hardware counters are not available"};
  }
  const TimedStep step("measuring: hardware counters");
  std::variant<DramBytes, Refusal> answer;
  try {
    answer = ask<DramBytes>(serving::ReadDram{context_.cupti, timeout.count(),
                                              restoring == Restoring::before_each_launch},
                            timeout);
  } catch (const std::runtime_error& error) {
    answer = Refusal{error.what()};
  }
  end_process();
  // A copy that cannot be restored says nothing about the profiler.
  if (std::holds_alternative<Refusal>(answer) && !failure_) context_.cupti.clear();
  return answer;
}

std::variant<RingLayout, Refusal> CopiedLaunch::place(const RingLayout& rings) {
  const auto reserved = ask<serving::Reserved>(serving::Reserve{rings.buffer_bytes()}, Timeout(0));
  if (const auto* refusal = std::get_if<Refusal>(&reserved)) return *refusal;
  return rings.placed_in(std::get<serving::Reserved>(reserved).address);
}

std::optional<Refusal> CopiedLaunch::record(const Bytes& binary, const RingLayout& rings) {
  const auto answer = ask<serving::Records>(
      serving::Record{binary, rings, restore_.timeout_seconds}, Timeout(restore_.timeout_seconds));
  const auto* refusal = std::get_if<Refusal>(&answer);
  return refusal != nullptr ? std::optional(*refusal) : std::nullopt;
}

bool CopiedLaunch::read(const Rows& rows, std::span<std::uint32_t> words) {
  if (!is_restored_) return false;
  const auto answer = ask<serving::Records>(serving::ReadRecords{rows}, Timeout(0));
  const auto* records = std::get_if<serving::Records>(&answer);
  if (records == nullptr || records->bytes.size() != words.size_bytes()) return false;
  records->bytes.copy(reinterpret_cast<char*>(words.data()), words.size_bytes());
  return true;
}

}  // namespace tuner::tracer
