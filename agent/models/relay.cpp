#include "agent/models/relay.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "agent/models/dialect.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"

namespace tuner::agent {
namespace {

constexpr int format_version = 1;
constexpr std::size_t largest_reply_bytes = std::size_t{4} << 20;
constexpr int deepest_reply = 16;
constexpr std::chrono::milliseconds polling_interval{50};
/// A reply that does not parse may still be being written.
constexpr std::chrono::seconds writing_time{2};

constexpr const char* request_ending = ".request.md";
constexpr const char* reply_ending = ".reply.json";
constexpr const char* problem_ending = ".problem.md";

constexpr const char* instructions =
    R"(Write the assistant's next turn into the file {}, beside this one, as JSON:

    {{"text": "your reasoning, if any", "calls": [{{"name": "a tool's name", "arguments": {{}}}}]}}

The calls run in order. Their results come in the next request, which repeats all of this one.)";

std::string as_markdown(const Json& request) {
  std::string text = fmt::format("{}\n\n# TOOLS\n", request["instructions"].get<std::string>());
  for (const Json& tool : request["tools"]) {
    const Json& function = tool["function"];
    text += fmt::format("\n- {}: {}\n  {}\n", function["name"].get<std::string>(),
                        function["description"].get<std::string>(), dump(function["parameters"]));
  }
  for (const Json& message : request["messages"]) {
    text += fmt::format("\n# MESSAGE FROM THE {}\n\n{}\n", message["role"].get<std::string>(),
                        message.value("content", ""));
    for (const Json& call : field(message, "/tool_calls")) {
      text += fmt::format("\nCalled {} with {}\n", call["function"]["name"].get<std::string>(),
                          call["function"]["arguments"].get<std::string>());
    }
  }
  return text;
}

/// Ignores text outside the outermost braces, since models often wrap JSON in a Markdown fence.
std::optional<Reply> parse_reply(const std::string& text, const Request& request) {
  const std::size_t start = std::min(text.find('{'), text.size());
  const Json written = parse_json(text.substr(start, text.rfind('}') + 1 - start), deepest_reply);
  if (!written.contains("text") && !written.contains("calls")) {
    throw InputError(R"(it has neither "text" nor "calls")");
  }
  const Json said = field(written, "/text");
  Json message{{"content", said.is_null() ? "" : said.get<std::string>()}};
  for (const Json& call : field(written, "/calls")) {
    message["tool_calls"].push_back(
        {{"function", {{"name", call.at("name")}, {"arguments", field(call, "/arguments")}}}});
  }
  const Json completion{{"choices", Json::array({{{"message", message}}})},
                        {"usage", field(written, "/usage")}};
  return chat_completions().assemble(std::vector(1, completion), request);
}

class Relay : public Model {
 public:
  Relay(ModelSettings settings, Path folder)
      : settings_(std::move(settings)), folder_(std::move(folder)) {}

  Message tool_message(const ToolCall& call, const ToolResult& result) const override {
    return chat_completions().tool_message(call, result);
  }

  bool is_asked(const std::string& name) const override {
    return exists(folder_ / (name + ".request.json"));
  }

  Attempt ask(const Request& request) const override {
    const Path reply_file = folder_ / (request.name + reply_ending);
    if (!is_asked(request.name)) write_request(request, reply_file.filename());
    const Path problem_file = folder_ / (request.name + problem_ending);
    auto problem_since = std::chrono::steady_clock::now();
    const auto deadline = problem_since + std::chrono::duration<double>(settings_.timeout_seconds);
    for (;; std::this_thread::sleep_for(polling_interval)) {
      std::string problem;
      try {
        if (exists(reply_file)) {
          if (auto reply = parse_reply(read_text_file(reply_file, largest_reply_bytes), request)) {
            remove(problem_file);
            return *std::move(reply);
          }
        }
      } catch (const Json::exception& error) {
        problem = error.what();
      } catch (const InputError& error) {
        problem = error.what();
      }
      const auto now = std::chrono::steady_clock::now();
      if (problem.empty()) {
        problem_since = now;
      } else if (now >= deadline || now - problem_since >= writing_time) {
        write_file(problem_file, fmt::format("{} cannot be read; write it again: {}\n",
                                             reply_file.filename().string(), clip(problem, 300)));
        problem_since = now;
      }
      if (now < deadline) continue;
      return Failure{
          Failure::Kind::unanswered,
          problem.empty()
              ? fmt::format("{} awaits its reply",
                            (folder_ / (request.name + request_ending)).string())
              : fmt::format("{} cannot be read: {}", reply_file.string(), clip(problem, 300))};
    }
  }

 private:
  void write_request(const Request& request, const std::string& reply_name) const {
    const Json body = chat_completions().body(settings_, request);
    const Json document{{"version", format_version},
                        {"instructions", fmt::format(fmt::runtime(instructions), reply_name)},
                        {"reply_file", reply_name},
                        {"tools", body["tools"]},
                        {"messages", body["messages"]}};
    create_directories(folder_);
    write_file(folder_ / (request.name + request_ending), as_markdown(document));
    write_file(folder_ / (request.name + ".request.json"), dump(document, 1));
  }

  ModelSettings settings_;
  Path folder_;
};

}  // namespace

std::unique_ptr<Model> make_relay(const ModelSettings& settings, const Path& folder) {
  return std::make_unique<Relay>(settings, folder);
}

std::vector<Path> open_requests(const Path& folder) {
  std::vector<Path> requests;
  std::error_code absent;
  for (const Path& file : std::filesystem::directory_iterator(folder, absent)) {
    std::string stem = file;
    if (!stem.ends_with(request_ending)) continue;
    stem.resize(stem.size() - std::strlen(request_ending));
    if (!exists(Path(stem + reply_ending)) || exists(Path(stem + problem_ending))) {
      requests.push_back(file);
    }
  }
  std::ranges::sort(requests);
  return requests;
}

void close_relay(const Path& folder, const std::string& reason) {
  if (!exists(folder)) return;
  write_file(folder / "ended.md", fmt::format("No more requests will come: {}.\n", reason));
  // Requests are removed first; otherwise a request would briefly look unanswered.
  for (const char* role : {".request", ".reply"}) {
    for (const Path& file : std::filesystem::directory_iterator(folder)) {
      if (file.stem().extension() == role) remove(file);
    }
  }
}

}  // namespace tuner::agent
