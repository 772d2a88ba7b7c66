#include "agent/model_agent.hpp"

#include <fmt/format.h>

#include "agent/workshop.hpp"
#include "platform/text.hpp"

namespace tuner::agent {
namespace {

constexpr std::size_t largest_prompt_bytes = std::size_t{1} << 20;
constexpr int most_replies_without_a_call = 3;
constexpr int most_replies_without_a_submission = 40;

std::string describe_choices(const std::vector<Knob>& knobs) {
  std::string text;
  for (const Knob& knob : knobs) {
    text += fmt::format("- {} is {}; it can be {}\n", knob.name, knob.default_value,
                        fmt::join(knob.values, ", "));
  }
  return text;
}

}  // namespace

ModelAgent::ModelAgent(std::unique_ptr<Model> model, const Path& prompts)
    : model_(std::move(model)),
      system_(read_text_file(prompts / "system.md", largest_prompt_bytes)),
      start_(read_text_file(prompts / "start.md", largest_prompt_bytes)),
      nudge_(read_text_file(prompts / "nudge.md", largest_prompt_bytes)) {}

std::string ModelAgent::run(const Briefing& briefing, Bench& bench) {
  Workshop workshop(briefing, bench);
  model_->begin(system_, Workshop::tools(), [&](const std::string& role, const std::string& json) {
    bench.keep_message(role, json);
  });
  model_->add_user_text(fmt::format(fmt::runtime(start_), fmt::arg("task", briefing.task),
                                    fmt::arg("knobs", describe_choices(briefing.knobs)),
                                    fmt::arg("source", briefing.seed.source),
                                    fmt::arg("report", briefing.seed_feedback.report),
                                    fmt::arg("iterations", bench.iterations_left())));

  int without_call = 0;
  int without_submission = 0;
  while (bench.iterations_left() > 0) {
    const int left_before = bench.iterations_left();
    const Reply reply = model_->next_reply();
    for (const ToolCall& call : reply.calls) {
      model_->add_tool_result(
          call, reply.cut_off ? "error: the reply hit the token limit, so none of its calls was run"
                              : workshop.use(call));
    }
    without_call = reply.calls.empty() ? without_call + 1 : 0;
    without_submission = bench.iterations_left() == left_before ? without_submission + 1 : 0;
    if (without_call == most_replies_without_a_call) return "the model stopped calling tools";
    if (without_submission == most_replies_without_a_submission) {
      return fmt::format("the model submitted nothing in {} replies", without_submission);
    }
    if (reply.calls.empty()) model_->add_user_text(nudge_);
  }
  return "all iterations are used";
}

}  // namespace tuner::agent
