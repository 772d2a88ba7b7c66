#include "agent/model_agent.hpp"

#include <fmt/format.h>

#include <span>
#include <utility>

#include "agent/retry.hpp"
#include "agent/tools/messages.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"

namespace tuner::agent {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ToolDescription, name, purpose, parameters_schema)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ToolCall, id, name, arguments)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PromptSize, counted_tokens, new_bytes)

namespace {

constexpr int most_replies_without_a_call = 3;
constexpr int most_replies_without_a_submission = 40;
constexpr int most_cut_prompts = 3;
constexpr std::size_t hints_recalled = 10;
constexpr std::int64_t usual_reply_tokens = 4000;

struct ConversationState {
  int conversation = 0;  ///< Counts from 1; 0 before the first conversation.
  std::vector<ToolDescription> tools;
  WorkingCopy copy;
  std::vector<ToolCall> unanswered;
  bool cut_off = false;
  bool has_failed_call = false;  ///< A call of the current reply has failed.
  bool has_submitted = false;    ///< In the current reply.
  PromptSize size;
  int replies = 0;  ///< In this conversation.
  int replies_without_a_call = 0;
  int replies_without_a_submission = 0;
  std::string failure;  ///< The latest failure among the replies without a call.
  int cut_prompts = 0;  ///< Prompts that the server truncated since the last submission.
  /// The server's token count for the last prompt. A user message resets it to 0, because a server
  /// may drop earlier reasoning at that point.
  std::int64_t prompt_tokens = 0;
  int iterations_without_gain = 0;
  std::size_t hints_heard = 0;
};

void to_json(Json& json, const ConversationState& value) {
  json["version"] = 1;
  TUNER_WRITE(conversation, tools, copy, unanswered, cut_off, has_failed_call, size, replies,
              replies_without_a_call, replies_without_a_submission, iterations_without_gain,
              hints_heard, failure, cut_prompts, prompt_tokens, has_submitted);
}

void from_json(const Json& json, ConversationState& value) {
  require_version(json, "conversation", 1);
  TUNER_READ(conversation, tools, copy, unanswered, cut_off, size, replies, replies_without_a_call,
             replies_without_a_submission, iterations_without_gain, hints_heard);
  TUNER_READ_IF_THERE(has_failed_call, failure, cut_prompts, prompt_tokens, has_submitted);
  // A stored state without "failure" cannot tell a model that gave up from one that failed, so the
  // counters are reset and the model is asked again.
  if (!json.contains("failure")) {
    value.replies_without_a_call = value.replies_without_a_submission = 0;
  }
}

/// A refused, filtered or empty reply stays out of the conversation: servers reject an empty turn,
/// and a model that sees its own refusal repeats it.
bool is_unusable(const Reply& reply) {
  return reply.stop == Reply::Stop::refusal || reply.stop == Reply::Stop::content_filter ||
         (reply.calls.empty() && trim(reply.text).empty());
}

/// Returns an empty string for a complete reply, even if it calls no tool.
std::string describe_failure(const Reply& reply) {
  const std::string_view text = trim(reply.text);
  switch (reply.stop) {
    case Reply::Stop::refusal:
      return "the model's reply was a refusal" + (text.empty() ? "" : ": " + clip(text, 200));
    case Reply::Stop::content_filter:
      return "a content filter stopped the model's reply (content_filter)";
    case Reply::Stop::token_limit:
      return fmt::format("the model's reply {}hit the token limit (max_tokens)",
                         is_unusable(reply) ? "was all thinking, and " : "");
    case Reply::Stop::finished:
      break;
  }
  if (!is_unusable(reply)) return "";
  return reply.has_reasoning ? "the model's reply was all thinking" : "the model's reply was empty";
}

}  // namespace

/// Each step ends by writing one journal entry, and is safe to repeat until it has done so.
class ModelAgent::Conversation : public Proposer {
 public:
  Conversation(const ModelAgent& agent, Environment& environment, Journal& journal, int index)
      : agent_(agent),
        model_(*agent.model_),
        environment_(environment),
        journal_(journal),
        index_(index) {
    if (const auto stored = journal.state(index)) {
      state_ = parse_json(*stored).get<ConversationState>();
    }
    messages_ = journal.messages(index, state_.conversation);
  }

  OrStop<Proposal> propose() override {
    for (;;) {
      if (!state_.unanswered.empty()) {
        if (auto proposal = answer_call()) return *std::move(proposal);
        continue;
      }
      if (auto stop = environment_.find_stop()) return *stop;
      if (state_.conversation == 0) begin_conversation({});
      if (!model_.is_asked(request_name())) {
        restart_if_stalled_or_full();
        send_hints_and_refutations();
      }
      if (state_.replies_without_a_call >= most_replies_without_a_call) {
        return Stop{Stop::Kind::agent_done, "the model stopped calling tools"};
      }
      if (state_.replies_without_a_submission >= most_replies_without_a_submission) {
        return Stop{Stop::Kind::agent_done, fmt::format("the model submitted nothing in {} replies",
                                                        most_replies_without_a_submission)};
      }
      if (auto stop = ask()) return *stop;
    }
  }

 private:
  std::string request_name(std::size_t messages_ahead = 0) const {
    return fmt::format("{}-{:03}-{:04}", index_ + 1, state_.conversation,
                       messages_.size() + messages_ahead);
  }

  void save(std::vector<Message> added, std::optional<Settlement> settlement = std::nullopt) {
    for (const Message& message : added) {
      if (message.role != "assistant") state_.size.new_bytes += std::ssize(message.json);
      if (message.role == "user") state_.prompt_tokens = 0;
      messages_.push_back(message);
    }
    journal_.add(
        {index_, dump(state_), state_.conversation, std::move(added), std::move(settlement)});
  }

  void begin_conversation(const Lineage& lineage) {
    ++state_.conversation;
    const Briefing& briefing = environment_.briefing();
    state_.tools = describe_tools({.traces = briefing.has_traces,
                                   .sweep = briefing.can_sweep,
                                   .experiment = briefing.can_experiment});
    state_.copy = check_out(environment_, lineage);
    state_.size = {0, std::ssize(dump(state_.tools))};
    state_.replies = 0;
    std::string opening = opening_prompt(agent_.prompts_, environment_, state_.copy);
    const std::vector<std::string> hints = journal_.hints();
    for (const std::string& hint : std::span(hints)
                                       .first(state_.hints_heard)
                                       .last(std::min(state_.hints_heard, hints_recalled))) {
      opening += '\n' + agent_.prompts_.render("hint", {{"hint", hint}});
    }
    messages_.clear();
    save({system_message(system_prompt(agent_.prompts_, briefing)), user_message(opening)});
  }

  /// Looks up the lineage's head again, since another proposer may have advanced it.
  void begin_again() {
    const std::optional<int> id = state_.copy.lineage;
    begin_conversation(id ? find_lineage(environment_.history(), *id)
                          : Lineage{id, state_.copy.head, 0});
  }

  void restart_if_stalled_or_full() {
    const ModelSettings& settings = agent_.settings_;
    if (state_.iterations_without_gain >= agent_.strategy_.patience) {
      state_.iterations_without_gain = 0;
      begin_conversation(
          choose_lineage(environment_.history(), state_.copy.lineage, agent_.strategy_.lineages));
    }
    if (state_.size.likely_tokens() + settings.max_tokens.value_or(usual_reply_tokens) <=
        settings.context_tokens) {
      return;
    }
    if (state_.replies == 0) {
      throw Unavailable(fmt::format("the task and a reply take more than the {} of context_tokens",
                                    settings.context_tokens));
    }
    begin_again();
  }

  void send_hints_and_refutations() {
    std::vector<Message> added;
    if (const auto news = replace_refuted_head(agent_.prompts_, environment_, state_.copy)) {
      added.push_back(user_message(*news));
    }
    const std::vector<std::string> hints = journal_.hints();
    for (; state_.hints_heard < hints.size(); ++state_.hints_heard) {
      added.push_back(
          user_message(agent_.prompts_.render("hint", {{"hint", hints[state_.hints_heard]}})));
    }
    if (added.empty()) return;
    state_.replies_without_a_call = state_.replies_without_a_submission = 0;
    state_.failure.clear();
    save(std::move(added));
  }

  std::optional<Stop> ask() {
    const Request request{request_name(), state_.tools, messages_};
    const RequestOutcome outcome =
        ask_with_retries(model_, agent_.settings_, request, state_.size, environment_, journal_);
    if (const auto* stop = std::get_if<Stop>(&outcome)) return *stop;
    if (const auto* paid = std::get_if<PaidReply>(&outcome)) {
      receive(request, *paid);
    } else if (state_.replies == 0) {
      throw Unavailable("the model's context is too small for the task alone");
    } else {
      begin_again();
    }
    return std::nullopt;
  }

  void receive(const Request& request, const PaidReply& paid) {
    const Usage& usage = paid.settlement.usage;
    const std::int64_t counted = usage.estimated ? 0 : usage.prompt_tokens();
    if (const auto whole = find_cut_prompt(request, counted, state_.prompt_tokens)) {
      drop_reply_to_cut_prompt(paid.settlement, *whole);
      return;
    }
    state_.prompt_tokens = counted;
    take_reply(paid.reply, paid.settlement);
  }

  void drop_reply_to_cut_prompt(Settlement settlement, std::int64_t whole_tokens) {
    settlement.failure =
        fmt::format("the model's server cut the prompt: it counted {} tokens of about {}",
                    settlement.usage.prompt_tokens(), whole_tokens);
    journal_.settle(settlement);
    const bool will_last = state_.replies == 0 || ++state_.cut_prompts >= most_cut_prompts;
    if (will_last) state_.cut_prompts = 0;
    begin_again();
    if (will_last) {
      throw Unavailable(settlement.failure +
                        ". Give it a larger context; for Ollama, set OLLAMA_CONTEXT_LENGTH");
    }
  }

  std::vector<Message> note_reply(const Reply& reply, const Usage& usage) {
    const Message nudge = user_message(agent_.prompts_.render("nudge"));
    if (is_unusable(reply)) return {nudge};
    if (usage.estimated) {
      state_.size.new_bytes += std::ssize(reply.message.json);
    } else {
      state_.size = {usage.tokens(), 0};
    }
    state_.unanswered = reply.calls;
    state_.cut_off = reply.stop == Reply::Stop::token_limit;
    state_.has_failed_call = state_.has_submitted = false;
    ++state_.replies;
    if (!state_.cut_off) ++state_.replies_without_a_submission;
    if (reply.calls.empty()) return {reply.message, nudge};
    return {reply.message};
  }

  void take_reply(const Reply& reply, Settlement settlement) {
    settlement.failure = describe_failure(reply);
    if (!settlement.failure.empty()) state_.failure = settlement.failure;
    if (settlement.failure.empty() && !reply.calls.empty()) {
      state_.replies_without_a_call = 0;
      state_.failure.clear();
    } else {
      ++state_.replies_without_a_call;
    }
    std::string last_failure;
    if (state_.replies_without_a_call >= most_replies_without_a_call && !state_.failure.empty()) {
      // The count is cleared before it is stored, so that `resume` asks again.
      last_failure = std::exchange(state_.failure, {});
      state_.replies_without_a_call = 0;
    }
    save(note_reply(reply, settlement.usage), settlement);
    if (last_failure.empty()) return;
    throw Unavailable(fmt::format("{} replies in a row were of no use: {}",
                                  most_replies_without_a_call, last_failure));
  }

  ToolOutcome use(const ToolCall& call) {
    if (state_.cut_off) {
      return ToolResult{"error: the reply hit the token limit, so none of its calls was run", true};
    }
    // After a failed edit, these tools would spend budget on a kernel the model did not intend.
    if (state_.has_failed_call && (call.name == "submit" || call.name == "sweep")) {
      return ToolResult{"error: an earlier call of this reply failed, so this one was not run",
                        true};
    }
    if (state_.has_submitted && call.name == "submit" &&
        environment_.briefing().allows_one_submission_per_reply) {
      return ToolResult{
          "error: a reply gets one submission. Read its report, and then submit again", true};
    }
    return use_tool(call, request_name(), state_.copy, environment_);
  }

  /// Experiments change nothing, so those in a row can run together. Each adds one message.
  Proposal with_next_experiments(Proposal proposal) {
    if (proposal.kind != Proposal::Kind::experiment) return proposal;
    const std::vector<ToolCall>& calls = state_.unanswered;
    for (std::size_t at = 1; at < calls.size() && calls[at].name == "experiment"; ++at) {
      const ToolOutcome next = use_tool(calls[at], request_name(at), state_.copy, environment_);
      if (const auto* more = std::get_if<Proposal>(&next)) {
        proposal.submissions.push_back(more->submissions.front());
      }
    }
    return proposal;
  }

  /// A call that needs the GPU returns a proposal, and runs again once that has been judged.
  std::optional<Proposal> answer_call() {
    const ToolCall call = state_.unanswered.front();
    const auto best_score = [&] {
      return environment_.history()
          .at(static_cast<std::size_t>(state_.copy.head))
          .score.value_or(0);
    };
    const double before = best_score();
    ToolOutcome outcome = use(call);
    if (auto* proposal = std::get_if<Proposal>(&outcome)) {
      return with_next_experiments(std::move(*proposal));
    }
    const auto& result = std::get<ToolResult>(outcome);
    if (result.failed) state_.has_failed_call = true;
    if (call.name == "submit" && !result.failed) {
      state_.has_submitted = true;
      state_.replies_without_a_submission = state_.cut_prompts = 0;
      state_.iterations_without_gain =
          best_score() > before * least_gain ? 0 : state_.iterations_without_gain + 1;
    }
    state_.unanswered.erase(state_.unanswered.begin());
    save({model_.tool_message(call, result)});
    return std::nullopt;
  }

  const ModelAgent& agent_;
  const Model& model_;
  Environment& environment_;
  Journal& journal_;
  int index_;
  ConversationState state_;
  std::vector<Message> messages_;
};

std::unique_ptr<Proposer> ModelAgent::make_proposer(Environment& environment, Journal& journal,
                                                    int index) const {
  return std::make_unique<Conversation>(*this, environment, journal, index);
}

}  // namespace tuner::agent
