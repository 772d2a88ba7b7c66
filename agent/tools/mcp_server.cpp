#include "agent/tools/mcp_server.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "agent/models/dialect.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"

namespace tuner::agent {
namespace {

using Clock = std::chrono::steady_clock;

constexpr const char* wait_tool = "wait";
constexpr std::chrono::milliseconds timer_interval{50};
constexpr int deepest_message = 16;
constexpr std::chrono::seconds progress_interval{2};
constexpr std::array handshake_versions{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};
constexpr const char* stateless_version = "2026-07-28";

enum class Code : std::int16_t {
  parse_error = -32700,
  invalid_request = -32600,
  no_such_method = -32601,
  invalid_parameters = -32602,
  unsupported_version = -32022,
};

Json stated_version(const Json& request) {
  return field(request, "/params/_meta/io.modelcontextprotocol~1protocolVersion");
}

class Server {
 public:
  Server(const McpServerConfig& offer, std::ostream& out)
      : offer_(offer), tools_(offer.tools), out_(out) {
    tools_.push_back({wait_tool,
                      "Fetch the result of a call that answered that it is still running.",
                      R"({"type": "object", "properties": {}})"});
  }

  void serve(std::istream& in) {
    const std::jthread worker([this] { work(); });
    const std::jthread timer([this](const std::stop_token& stop) { watch_timeouts(stop); });
    for (std::string line; std::getline(in, line);) {
      const std::scoped_lock lock(mutex_);
      if (!trim(line).empty()) hear(line);
      changed_.notify_all();
      if (!out_) break;
    }
    std::unique_lock lock(mutex_);
    ended_ = true;
    changed_.notify_all();
    changed_.wait(lock, [&] { return calls_.empty(); });
  }

 private:
  /// A request whose answer the client waits for.
  struct Waiter {
    Json request;
    Clock::time_point since = Clock::now();
    int ticks = 0;  ///< Progress notifications sent so far.
  };

  struct Call {
    ToolCall call;
    std::optional<Waiter> waiter;
    bool is_cancelled = false;
  };

  void send(Json message) {
    message["jsonrpc"] = "2.0";
    out_ << dump(message) << '\n' << std::flush;
  }

  void refuse(const Json& id, Code code, const std::string& reason, const Json& data = {}) {
    Json error{{"code", static_cast<int>(code)}, {"message", reason}};
    if (!data.is_null()) error["data"] = data;
    send({{"id", id}, {"error", error}});
  }

  void answer(const Json& request, Json result, bool cacheable = false) {
    if (stated_version(request) == stateless_version) {
      result.update({{"resultType", "complete"},
                     {"_meta", {{"io.modelcontextprotocol/serverInfo", identity()}}}});
      if (cacheable) result.update({{"ttlMs", 0}, {"cacheScope", "private"}});
    }
    send({{"id", request["id"]}, {"result", result}});
  }

  Json identity() const { return {{"name", "tuner"}, {"version", offer_.version}}; }

  void hear(const std::string& line) {
    const bool is_json = Json::accept(line);
    const Json message = is_json ? parse_json(line, deepest_message) : Json();
    const Json method = field(message, "/method");
    const Json id = field(message, "/id");
    if (!method.is_string()) {
      refuse(id, is_json ? Code::invalid_request : Code::parse_error,
             "this is no JSON-RPC request");
      return;
    }
    if (method == "notifications/cancelled") {
      for (Call& call : calls_) {
        if (!call.waiter || call.waiter->request["id"] != field(message, "/params/requestId")) {
          continue;
        }
        // Cancelling a `wait` does not cancel the call that it waits for.
        call.is_cancelled = call.waiter->request["params"]["name"] != wait_tool;
        call.waiter.reset();
      }
    }
    if (id.is_null()) return;
    const Json version = stated_version(message);
    if (!version.is_null() && version != stateless_version &&
        std::ranges::count(handshake_versions, version) == 0) {
      refuse(id, Code::unsupported_version, "unsupported protocol version",
             {{"supported", Json::array({stateless_version})}, {"requested", version}});
    } else {
      dispatch(message, method);
    }
  }

  void dispatch(const Json& request, const std::string& method) {
    Json about{{"capabilities", {{"tools", Json::object()}}},
               {"instructions", offer_.instructions}};
    if (method == "initialize") {
      const Json asked = field(request, "/params/protocolVersion");
      about["protocolVersion"] = std::ranges::count(handshake_versions, asked) != 0
                                     ? asked
                                     : Json(handshake_versions.front());
      about["serverInfo"] = identity();
      answer(request, about);
    } else if (method == "server/discover") {
      about["supportedVersions"] = Json::array({stateless_version});
      answer(request, about, true);
    } else if (method == "ping") {
      answer(request, Json::object());
    } else if (method == "tools/list") {
      Json tools = Json::array();
      for (const ToolDescription& tool : tools_) {
        tools.push_back({{"name", tool.name},
                         {"description", tool.purpose},
                         {"inputSchema", parse_json(tool.parameters_schema)}});
      }
      answer(request, {{"tools", tools}}, true);
    } else if (method != "tools/call") {
      refuse(request["id"], Code::no_such_method, "there is no method " + clip(method, 80));
    } else if (const Json name = field(request, "/params/name"); std::ranges::any_of(
                   tools_, [&](const ToolDescription& tool) { return name == tool.name; })) {
      take_call(request, name);
    } else {
      refuse(request["id"], Code::invalid_parameters, "there is no tool " + clip(dump(name), 80));
    }
  }

  void answer_call(const Json& request, const ToolResult& result) {
    answer(request, {{"content", Json::array({{{"type", "text"}, {"text", result.text}}})},
                     {"isError", result.failed}});
  }

  void take_call(const Json& request, const std::string& name) {
    if (name == wait_tool) {
      take_wait(request);
      return;
    }
    // A client that repeats a slow `submit` would spend an iteration on the same kernel.
    const auto running = std::ranges::find_if(
        calls_, [](const Call& call) { return !call.waiter && !call.is_cancelled; });
    if (running != calls_.end()) {
      answer_call(request,
                  {fmt::format("error: this call was not run, since `{}` is still running. "
                               "Call `wait` first",
                               running->call.name),
                   true});
      return;
    }
    calls_.push_back({{"", name, dump(field(request, "/params/arguments"))}, Waiter{request}});
  }

  void take_wait(const Json& request) {
    const auto running = std::ranges::find_if(calls_, [&](const Call& call) {
      return !call.waiter && (!call.is_cancelled || (&call == &calls_.front() && is_working_));
    });
    if (!unfetched_.empty()) {
      answer_call(request, unfetched_.front());
      unfetched_.pop_front();
    } else if (running != calls_.end()) {
      running->waiter = Waiter{request};
      running->is_cancelled = false;
    } else {
      answer_call(request, {"error: there is no call to wait for", true});
    }
  }

  ToolResult use(const ToolCall& call) const {
    try {
      return offer_.use(call);
    } catch (const std::exception& error) {
      return {std::string("error: ") + error.what(), true};
    }
  }

  /// A call that has begun runs to its end even if it is cancelled: its GPU time is spent anyway.
  void work() {
    std::unique_lock lock(mutex_);
    for (;; calls_.pop_front(), changed_.notify_all()) {
      changed_.wait(lock, [&] { return ended_ || !calls_.empty(); });
      if (calls_.empty()) return;
      const Call& call = calls_.front();
      if (call.is_cancelled || !out_) continue;
      is_working_ = true;
      lock.unlock();
      ToolResult result = use(call.call);
      lock.lock();
      is_working_ = false;
      if (call.waiter) {
        answer_call(call.waiter->request, result);
      } else {
        result.text = fmt::format("The result of `{}`:\n{}", call.call.name, result.text);
        unfetched_.push_back(std::move(result));
      }
    }
  }

  void watch_timeouts(const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(timer_interval)) {
      const std::scoped_lock lock(mutex_);
      for (Call& call : calls_) {
        if (!call.waiter) continue;
        Waiter& waiter = *call.waiter;
        const Clock::duration waited = Clock::now() - waiter.since;
        const Json token = field(waiter.request, "/params/_meta/progressToken");
        // A client that has closed its end can fetch nothing later.
        if (waited >= offer_.longest_wait && !ended_) {
          answer_call(waiter.request,
                      {fmt::format("`{}` is still running. Call `wait` for its result, and do not "
                                   "repeat the call.",
                                   call.call.name)});
          call.waiter.reset();
        } else if (!token.is_null() && waited / progress_interval > waiter.ticks) {
          send({{"method", "notifications/progress"},
                {"params", {{"progressToken", token}, {"progress", ++waiter.ticks}}}});
        }
      }
    }
  }

  const McpServerConfig& offer_;
  std::vector<ToolDescription> tools_;
  std::ostream& out_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Call> calls_;
  std::deque<ToolResult> unfetched_;  ///< Results of calls that finished with no waiter.
  bool is_working_ = false;           ///< The worker is running `calls_.front()`.
  bool ended_ = false;
};

}  // namespace

void serve_mcp(const McpServerConfig& offer, std::istream& in, std::ostream& out) {
  in.tie(nullptr);  // A tied input would flush the output while the worker writes to it.
  Server(offer, out).serve(in);
}

}  // namespace tuner::agent
