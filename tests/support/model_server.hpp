#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "platform/json.hpp"

namespace tuner::test {

struct ScriptedResponse {
  int status = 200;
  std::string body;
};

struct HeardRequest {
  std::string target;
  std::string authorization;
  std::string body;

  Json messages() const { return Json::parse(body).at("messages"); }
  std::string last_text() const { return messages().back().at("content"); }
};

/// A reply in the shape of OpenAI's Chat Completions.
ScriptedResponse calls(const std::vector<std::pair<std::string, Json>>& tools_and_arguments);
ScriptedResponse says(const std::string& text);

/// An HTTP server on the loopback address that plays a script, and answers 400 beyond its end.
class ModelServer {
 public:
  explicit ModelServer(std::vector<ScriptedResponse> script);
  ~ModelServer();

  std::string endpoint() const;
  std::vector<HeardRequest> requests() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tuner::test
