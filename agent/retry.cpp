#include "agent/retry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "platform/errors.hpp"

namespace tuner::agent {
namespace {

using Seconds = std::chrono::duration<double>;

/// An allowance for the chat template that a server wraps around the messages and tools.
constexpr std::int64_t template_tokens = 1000;
/// A host name that has never resolved is misspelt, or this machine is offline, so retries are few.
constexpr int attempts_for_unknown_host = 3;

Usage worst_case(const ModelSettings& settings, PromptSize size) {
  Usage usage{.input_tokens = size.most_tokens() + template_tokens,
              .output_tokens = settings.max_tokens.value_or(0),
              .estimated = true};
  Prices worst_prices = settings.prices.value_or(Prices());
  worst_prices.input = std::max(worst_prices.input, worst_prices.cache_write);
  usage.dollars = worst_prices.dollars(usage);
  return usage;
}

Usage estimate(const ModelSettings& settings, PromptSize size, std::int64_t output_bytes) {
  Usage usage{.input_tokens = size.likely_tokens(),
              .output_tokens = PromptSize{0, output_bytes}.likely_tokens(),
              .estimated = true};
  usage.dollars = settings.prices.value_or(Prices()).dollars(usage);
  return usage;
}

Usage usage_of(const Reply& reply, const ModelSettings& settings, PromptSize size) {
  Usage usage = reply.usage.value_or(Usage());
  if (usage.tokens() == 0 && (!reply.calls.empty() || !reply.text.empty() || reply.has_reasoning)) {
    return estimate(settings, size, std::ssize(reply.message.json));
  }
  if (usage.dollars == 0 && settings.prices) usage.dollars = settings.prices->dollars(usage);
  return usage;
}

Usage usage_of(const Failure& failure, const ModelSettings& settings, PromptSize size) {
  if (failure.output_bytes == 0) return {};
  return failure.broke_off ? worst_case(settings, size)
                           : estimate(settings, size, failure.output_bytes);
}

int attempts_for(const Failure& failure, const ModelSettings& settings,
                 const Environment& environment) {
  if (failure.kind == Failure::Kind::unknown_host && environment.history().size() == 1) {
    return std::min(settings.attempts, attempts_for_unknown_host);
  }
  const bool is_transient =
      failure.kind == Failure::Kind::transient || failure.kind == Failure::Kind::unknown_host;
  return is_transient ? settings.attempts : 1;
}

/// Sleeps in slices, so that it notices the end of the time budget or a halt.
std::optional<Stop> sleep_unless_stopped(Seconds length, Environment& environment) {
  for (Seconds left = length; left.count() > 0; left -= Seconds(1)) {
    {
      const Unlocked others_run(environment);
      std::this_thread::sleep_for(std::min(left, Seconds(1)));
    }
    if (auto stop = environment.find_stop()) return stop;
  }
  return std::nullopt;
}

Attempt ask_unlocked(const Model& model, const Request& request, Environment& environment) {
  const Unlocked others_run(environment);
  return model.ask(request);
}

}  // namespace

RequestOutcome ask_with_retries(const Model& model, const ModelSettings& settings,
                                const Request& request, PromptSize size, Environment& environment,
                                Journal& journal) {
  const Seconds longest(settings.longest_pause_seconds);
  Seconds backoff = std::min(Seconds(settings.first_pause_seconds), longest);
  std::string last_failure;
  for (int number = 1;; ++number, backoff = std::min(2 * backoff, longest)) {
    const OrStop<Reservation> reserved = journal.reserve(worst_case(settings, size));
    if (const auto* stop = std::get_if<Stop>(&reserved)) {
      if (last_failure.empty()) return *stop;
      // A budget that failed requests used up must not look like a normal end.
      throw Unavailable(fmt::format("{}, after {}", stop->reason, last_failure));
    }
    const Reservation reservation = std::get<Reservation>(reserved);
    const Attempt attempt = ask_unlocked(model, request, environment);
    if (const auto* reply = std::get_if<Reply>(&attempt)) {
      return PaidReply{*reply, {reservation, usage_of(*reply, settings, size)}};
    }
    const auto& failure = std::get<Failure>(attempt);
    if (failure.kind == Failure::Kind::unanswered) {
      journal.settle({reservation, {}});
      return Stop{Stop::Kind::waiting, failure.reason};
    }
    const Usage usage = usage_of(failure, settings, size);
    const int attempts = attempts_for(failure, settings, environment);
    if (number >= attempts) {
      journal.settle({reservation, usage, failure.reason});
      if (failure.kind == Failure::Kind::overflow) return ContextOverflow{};
      throw Unavailable(failure.reason);
    }
    const auto wait = std::clamp<Seconds>(
        failure.retry_after.value_or(std::chrono::milliseconds(0)), backoff, longest);
    journal.settle({reservation, usage,
                    fmt::format("{} (attempt {} of {}; asking again in {:.3g} s)", failure.reason,
                                number, attempts, wait.count())});
    last_failure = failure.reason;
    if (auto stop = sleep_unless_stopped(wait, environment)) return *stop;
  }
}

}  // namespace tuner::agent
