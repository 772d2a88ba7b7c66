#include "platform/process/foreground.hpp"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "platform/errors.hpp"

namespace tuner {
namespace {

// A signal handler reads it.
std::atomic<pid_t> running = 0;

/// The terminal signals the program directly, so only signals sent by a process are forwarded.
void pass_on(int signal, siginfo_t* origin, void* /*context*/) {
  if (const pid_t id = running; id != 0 && origin->si_code != SI_KERNEL) kill(id, signal);
}

void handle_endings(bool by_passing_on) {
  for (const int signal : {SIGINT, SIGTERM, SIGQUIT}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    action = {};
    action.sa_flags = by_passing_on ? SA_SIGINFO | SA_RESTART : 0;
    if (by_passing_on) action.sa_sigaction = pass_on;
    sigaction(signal, &action, nullptr);
  }
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Path ForegroundProgram::find(const std::string& name) {
  if (name.find('/') == std::string::npos) {
    if (const auto found = find_on_path(name)) return *found;
    throw InputError(
        fmt::format("there is no program {} on the PATH{}", name,
                    access(name.c_str(), X_OK) == 0 ? "; did you mean ./" + name + "?" : ""));
  }
  if (access(name.c_str(), X_OK) == 0) return name;
  throw InputError(fmt::format("cannot run {}: {}", name, std::generic_category().message(errno)));
}

ForegroundProgram::ForegroundProgram(const std::vector<std::string>& words,
                                     const std::map<std::string, std::string>& more_environment,
                                     bool stdout_to_stderr) {
  const Path program = find(words.at(0));
  std::vector<std::string> arguments = words;
  std::vector<std::string> variables;
  for (char* const* line = environ; *line != nullptr; ++line) {
    const std::string variable = *line;
    if (!more_environment.contains(variable.substr(0, variable.find('=')))) {
      variables.push_back(variable);
    }
  }
  for (const auto& [name, value] : more_environment) {
    variables.push_back(fmt::format("{}={}", name, value));
  }

  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  if (stdout_to_stderr) posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  const int error = posix_spawn(&id_, program.c_str(), &actions, nullptr,
                                pointers_to(arguments).data(), pointers_to(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw InputError(
        fmt::format("cannot run {}: {}", words[0], std::generic_category().message(error)));
  }
  running = id_;
  handle_endings(true);
}

Completion ForegroundProgram::wait() const {
  int status = 0;
  while (waitpid(id_, &status, 0) < 0 && errno == EINTR) continue;
  running = 0;
  handle_endings(false);
  using enum Completion::Ending;
  return {.ending = WIFEXITED(status) ? exited : signalled,
          .code = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status),
          .out = {},
          .err = {}};
}

}  // namespace tuner
