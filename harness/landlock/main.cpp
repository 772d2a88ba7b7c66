// tuner-landlock: confines a program with Landlock and seccomp, which need no namespace and no
// privilege. It reports exit status as bwrap does. The caller must then kill its process group.
//
//   tuner-landlock [--read PATH | --write PATH | --unlisted PATH]... -- PROGRAM [ARGUMENT]...
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <iostream>
#include <map>
#include <span>
#include <thread>

#include "harness/landlock/descriptor.hpp"
#include "harness/landlock/filter.hpp"
#include "harness/landlock/supervisor.hpp"

namespace tuner::landlock {
namespace {

struct Request {
  FileRules rules;
  char** program = nullptr;
};

Request parse(std::span<char*> words) {
  Request request;
  const std::map<std::string, std::vector<std::filesystem::path>*> lists{
      {"--read", &request.rules.readable},
      {"--write", &request.rules.writable},
      {"--unlisted", &request.rules.unlisted}};
  for (; words.size() > 1 && lists.contains(words[0]); words = words.subspan(2)) {
    lists.at(words[0])->emplace_back(words[1]);
  }
  if (words.size() < 2 || std::string_view(words[0]) != "--") {
    throw std::invalid_argument("the program is missing");
  }
  request.program = words.subspan(1).data();
  return request;
}

/// Drops even CAP_PERFMON, with which recent kernels expose any environment despite Landlock.
void drop_privileges() {
  require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl");
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> none{};
  require(syscall(SYS_capset, &header, none.data()), "capset");
}

void end_group_with_parent() {
  require(setpgid(0, 0), "setpgid");
  std::ignore = std::signal(SIGHUP, [](int) { kill(0, SIGKILL); });
  require(prctl(PR_SET_PDEATHSIG, SIGHUP), "prctl");
  // Adopt orphans, so that they stay in the process tree whose memory the caller adds up.
  require(prctl(PR_SET_CHILD_SUBREAPER, 1), "prctl");
}

/// Until its `exec`, the child shares this process's descriptor table and this process waits. So
/// the child's dup3 turns `listener` into the filter's descriptor here too.
pid_t start(const Request& request, const Descriptor& listener) {
  const long child =
      require(syscall(SYS_clone, CLONE_FILES | CLONE_VFORK | SIGCHLD, 0, 0, 0, 0), "clone");
  if (child != 0) return static_cast<pid_t>(child);
  enforce(request.rules);
  require(dup3(load_filter(), listener.number(), O_CLOEXEC), "dup3");
  return require(execvp(*request.program, request.program), *request.program);
}

[[noreturn]] void confine(const Request& request) {
  drop_privileges();
  end_group_with_parent();
  const Descriptor listener(open("/dev/null", O_RDONLY | O_CLOEXEC), "/dev/null");
  const pid_t program = start(request, listener);
  std::thread(supervise, listener.number(), request.rules).detach();
  int status = 0;
  while (require(wait(&status), "wait") != program) {
  }
  std::_Exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

}  // namespace
}  // namespace tuner::landlock

int main(int count, char** words) {
  try {
    tuner::landlock::confine(tuner::landlock::parse({words + 1, words + count}));
  } catch (const std::exception& error) {
    std::cerr << "tuner-landlock: " << error.what() << '\n';
  }
  return 1;
}
