// tuner-confine: runs a program in new Linux namespaces, on a machine that has no bubblewrap.
// Under gVisor, which has no Landlock, that is the only way. It takes those of bwrap's options that
// harness/machine/confinement.cpp gives, and ends as bwrap does.
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <iostream>
#include <map>
#include <span>

#include "harness/confine/new_root.hpp"

namespace tuner::confine {
namespace {

struct Request {
  int namespaces = CLONE_NEWNS;
  bool counts_events = false;
  std::vector<Mount> mounts;
  std::string folder = "/";
  char** program = nullptr;
};

Request parse(std::span<char*> words) {
  const std::map<std::string, int> namespaces{{"--unshare-user", CLONE_NEWUSER},
                                              {"--unshare-pid", CLONE_NEWPID},
                                              {"--unshare-net", CLONE_NEWNET},
                                              {"--unshare-ipc", CLONE_NEWIPC},
                                              {"--unshare-uts", CLONE_NEWUTS}};
  using enum Mount::Kind;
  const std::map<std::string, Mount::Kind> with_source{
      {"--ro-bind", readable}, {"--bind", writable}, {"--dev-bind", writable}, {"--symlink", link}};
  const std::map<std::string, Mount::Kind> without_source{
      {"--tmpfs", memory}, {"--proc", processes}, {"--dev", devices}};
  const auto next = [&] {
    if (words.empty()) throw std::invalid_argument("the program is missing");
    return std::string(std::exchange(words, words.subspan(1)).front());
  };
  Request request;
  std::string size;
  for (std::string option = next(); option != "--"; option = next()) {
    if (namespaces.contains(option)) {
      request.namespaces |= namespaces.at(option);
    } else if (with_source.contains(option)) {
      request.mounts.push_back({with_source.at(option), next(), next()});
    } else if (without_source.contains(option)) {
      request.mounts.push_back({without_source.at(option), std::exchange(size, ""), next()});
    } else if (option == "--size") {
      size = next();
    } else if (option == "--chdir") {
      request.folder = next();
    } else if (option == "--cap-add") {
      request.counts_events = next() == "CAP_PERFMON";
    } else if (option == "--cap-drop") {
      next();  // All go in any case.
    } else if (option != "--die-with-parent" && option != "--new-session") {
      throw std::invalid_argument("unknown option " + option);
    }
  }
  request.program = words.data();
  next();
  return request;
}

void enter(int namespaces) {
  const uid_t user = geteuid();
  const gid_t group = getegid();
  require(unshare(namespaces), "unshare");
  if ((namespaces & CLONE_NEWUSER) == 0) return;
  std::ofstream("/proc/self/setgroups") << "deny";
  std::ofstream("/proc/self/uid_map") << user << ' ' << user << " 1";
  std::ofstream("/proc/self/gid_map") << group << ' ' << group << " 1";
}

/// For root, `exec` brings back whatever the bounding set still has.
void drop_privileges(bool counts_events) {
  require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl");
  for (int capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; ++capability) {
    if (counts_events && capability == CAP_PERFMON) continue;
    require(prctl(PR_CAPBSET_DROP, capability), "prctl");
  }
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{};
  require(syscall(SYS_capget, &header, sets.data()), "capget");
  sets[0] = {};
  sets[1].permitted &= counts_events ? CAP_TO_MASK(CAP_PERFMON) : 0;
  sets[1] = {sets[1].permitted, sets[1].permitted, 0};
  require(syscall(SYS_capset, &header, sets.data()), "capset");
}

/// Returns only in the child. The parent reaps orphans until that ends, and then ends as it did.
void go_on_in_a_child() {
  const pid_t child = fork();
  require(child, "fork");
  if (child == 0) return;
  int status = 0;
  while (wait(&status) != child) require(errno == ECHILD ? -1 : 0, "wait");
  std::_Exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

void confine(const Request& request) {
  enter(request.namespaces);
  // This child is process 1 of the new namespace. When it dies, Linux kills all the others.
  go_on_in_a_child();
  require(prctl(PR_SET_PDEATHSIG, SIGKILL), "prctl");
  move_into_new_root(request.mounts);
  require(chdir(request.folder.c_str()), request.folder);
  drop_privileges(request.counts_events);
  // Or the program could trace this process, and keep it from dying with its parent.
  require(prctl(PR_SET_DUMPABLE, 0), "prctl");
  go_on_in_a_child();
  require(setsid(), "setsid");
  require(execvp(*request.program, request.program), *request.program);
}

}  // namespace
}  // namespace tuner::confine

int main(int count, char** words) {
  try {
    tuner::confine::confine(tuner::confine::parse({words + 1, words + count}));
  } catch (const std::exception& error) {
    std::cerr << "tuner-confine: " << error.what() << '\n';
  }
  return 1;
}
