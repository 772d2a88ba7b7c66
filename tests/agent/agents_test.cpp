#include <functional>
#include <set>

#include "agent/chat_completions.hpp"
#include "agent/knob_search.hpp"
#include "agent/model_agent.hpp"
#include "harness/machine/installation.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/model_server.hpp"

namespace tuner::test {
namespace {

using namespace agent;

/// Scores candidates by a formula.
class FakeBench : public Bench {
 public:
  using Scorer = std::function<std::optional<double>(const Candidate&)>;

  FakeBench(int iterations, Scorer scorer) : iterations_(iterations), scorer_(std::move(scorer)) {}

  int iterations_left() const override { return iterations_ - static_cast<int>(submitted.size()); }

  std::vector<Feedback> submit(const std::vector<Submission>& submissions) override {
    std::vector<Feedback> feedback;
    for (const Submission& submission : submissions) {
      submitted.push_back(submission);
      const int number = static_cast<int>(submitted.size());
      feedback.push_back(
          {number, scorer_(submission.candidate), "report " + std::to_string(number), {}});
    }
    return feedback;
  }

  void keep_message(const std::string& role, const std::string& /*json*/) override {
    roles.push_back(role);
  }

  std::vector<Submission> submitted;
  std::vector<std::string> roles;

 private:
  int iterations_;
  Scorer scorer_;
};

Briefing briefing(std::map<std::string, double> stall_shares = {}) {
  return {
      .task = "the task",
      .knobs = {{"STAGES", {2, 3, 4}, 2, {"data_wait"}}, {"OVERLAP", {0, 1}, 0, {"tensor_wait"}}},
      .seed = {"int a = 1; int b = 1; {braces}", {{"STAGES", 2}, {"OVERLAP", 0}}},
      .seed_feedback = {0, 1.0, "the seed's report", std::move(stall_shares)}};
}

std::optional<double> flat(const Candidate& /*candidate*/) { return 1.0; }

TEST_CASE("the search's first move follows the report") {
  const auto first_move = [](std::map<std::string, double> shares) {
    FakeBench bench(1, flat);
    KnobSearch(2).run(briefing(std::move(shares)), bench);
    REQUIRE(bench.submitted.size() == 1);
    return bench.submitted.front().hypothesis;
  };
  CHECK(first_move({{"data_wait", 0.3}, {"tensor_wait", 0.1}}) ==
        "STAGES 2 -> 3, as data_wait takes 30%");
  CHECK(first_move({{"data_wait", 0.1}, {"tensor_wait", 0.3}}) ==
        "OVERLAP 0 -> 1, as tensor_wait takes 30%");
}

TEST_CASE("the search combines gains, steps around failures, and never repeats itself") {
  FakeBench bench(100, [](const Candidate& candidate) -> std::optional<double> {
    if (candidate.knobs.at("STAGES") == 4) return std::nullopt;
    return 1 + 0.1 * static_cast<double>(candidate.knobs.at("STAGES") - 2 +
                                         candidate.knobs.at("OVERLAP"));
  });
  CHECK(KnobSearch(2).run(briefing(), bench) == "no untried knob setting is left");
  CHECK(describe(bench.submitted.at(2).candidate.knobs) == "OVERLAP=1 STAGES=3");
  std::set<KnobValues> distinct{briefing().seed.knobs};
  for (const Submission& submission : bench.submitted) distinct.insert(submission.candidate.knobs);
  CHECK(bench.submitted.size() == 5);
  CHECK(distinct.size() == 6);
}

std::string converse(const ModelServer& server, FakeBench& bench, const std::string& key = "") {
  ChatSettings settings{
      .model = "script", .endpoint = server.endpoint(), .api_key = key, .max_tokens = 99};
  settings.attempts = 4;
  settings.first_pause = std::chrono::milliseconds(1);
  return ModelAgent(make_chat_completions(settings), harness::installation::shared("prompts"))
      .run(briefing(), bench);
}

ScriptedResponse submits() { return calls({{"submit", {{"hypothesis", "as it is"}}}}); }

TEST_CASE("a model edits, submits, reads its report and reverts") {
  const ModelServer server({
      calls({{"edit_source", {{"old", "a = 1"}, {"new", "a = 2"}}},
             {"submit", {{"hypothesis", "twice"}, {"knobs", {{"STAGES", 3}}}}}}),
      calls({{"edit_source", {{"old", "b = 1"}, {"new", "b = 0"}}},
             {"submit", {{"hypothesis", "worse"}}}}),
      calls({{"revert", Json::object()}, {"read_source", Json::object()}}),
      submits(),
  });
  FakeBench bench(3, [](const Candidate& candidate) {
    return candidate.source.find("b = 0") == std::string::npos ? std::optional(1.2) : std::nullopt;
  });
  CHECK(converse(server, bench, "sk-key\n") == "all iterations are used");
  CHECK(bench.submitted.at(0).candidate ==
        Candidate{"int a = 2; int b = 1; {braces}", {{"STAGES", 3}, {"OVERLAP", 0}}});
  CHECK(bench.submitted.at(2).candidate == bench.submitted.at(0).candidate);
  CHECK(bench.roles.size() == 2 + 3 + 3 + 3 + 2);

  const std::vector<HeardRequest> requests = server.requests();
  CHECK(requests.at(0).target == "/v1/chat/completions");
  CHECK(requests.at(0).authorization == "Bearer sk-key");
  CHECK_THAT(requests.at(0).last_text(), has("the seed's report") && has("{braces}"));
  const Json second = Json::parse(requests.at(1).body);
  CHECK(second["max_tokens"] == 99);
  CHECK(second["tools"][1]["function"]["name"] == "edit_source");
  CHECK(second["messages"][2]["reasoning"] == "thinking it over");
  CHECK(second["messages"][4]["tool_call_id"] == "call_1");
  CHECK_THAT(requests.at(1).last_text(), has("report 1"));
  CHECK_THAT(requests.at(3).last_text(), has("b = 1") && has("STAGES=3"));
}

TEST_CASE("a wrong call changes nothing, and the model hears why") {
  using Case = std::pair<ScriptedResponse, std::string>;
  const auto altered = [](const std::string& pointer, const std::string& value) {
    Json reply = Json::parse(calls({{"edit_source", {{"old", "a = 1"}, {"new", ""}}}}).body);
    reply[Json::json_pointer("/choices/0" + pointer)] = value;
    return ScriptedResponse{200, dump(reply)};
  };
  const std::vector<Case> cases{
      {calls({{"edit_source", {{"old", "int"}, {"new", "long"}}}}), "more than once"},
      {calls({{"edit_source", {{"old", "float"}, {"new", "long"}}}}), "does not occur"},
      {calls({{"edit_source", {{"old", "a = 1"}, {"new", 5}}}}), "new must be given"},
      {calls({{"edit_source", Json::array()}}), "must be given"},
      {calls({{"edit_sorce", Json::object()}}), "did you mean edit_source?"},
      {calls({{"submit", {{"hypothesis", ""}, {"knobs", {{"OVERLAP", 1}, {"STAGES", 9}}}}}}),
       "2, 3, 4"},
      {calls({{"submit", {{"hypothesis", ""}, {"knobs", {{"STAGES", "3; rm"}}}}}}), "whole number"},
      {altered("/message/tool_calls/0/function/arguments", R"({"old": "a)"), "not JSON"},
      {altered("/finish_reason", "length"), "token limit"}};
  for (const auto& [reply, complaint] : cases) {
    const ModelServer server({reply, submits()});
    FakeBench bench(1, flat);
    converse(server, bench);
    CHECK_THAT(server.requests().at(1).last_text(), has("error: ") && has(complaint));
    CHECK(bench.submitted.at(0).candidate == briefing().seed);
  }
}

TEST_CASE("passing failures of the server are retried") {
  const ModelServer server(
      {{429, "slow down"}, {0, ""}, {200, R"({"error": {"message": "overloaded"}})"}, submits()});
  FakeBench bench(1, flat);
  converse(server, bench);
  CHECK(bench.submitted.size() == 1);
  CHECK(server.requests().at(3).body == server.requests().at(0).body);
  CHECK(server.requests().at(0).authorization.empty());
}

TEST_CASE("a lasting failure ends the run at once, without repeating the key") {
  const int status = GENERATE(401, 429);
  const ModelServer server({{status, "insufficient_quota for sk-key"}});
  FakeBench bench(1, flat);
  CHECK_THROWS_WITH(converse(server, bench, "sk-key"), has("insufficient_quota for [key]"));
  CHECK(server.requests().size() == 1);
  CHECK_THROWS_AS(converse(server, bench, "sk\r\nX-Injected: 1"), InputError);
}

TEST_CASE("a model that only talks, or never submits, is stopped") {
  FakeBench bench(5, flat);
  CHECK(converse(ModelServer({says("a"), says("b"), says("c")}), bench) ==
        "the model stopped calling tools");
  const ModelServer reader(std::vector(40, calls({{"read_source", Json::object()}})));
  CHECK(converse(reader, bench) == "the model submitted nothing in 40 replies");
}

}  // namespace
}  // namespace tuner::test
