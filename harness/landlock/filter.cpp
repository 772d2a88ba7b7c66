#include "harness/landlock/filter.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/sockios.h>
#include <seccomp.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <array>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <system_error>

namespace tuner::landlock {
namespace {

/// Linux ignores the upper half of a register that holds an `int`.
constexpr std::uint64_t int_bits = 0xffff'ffff;

scmp_arg_cmp bits_are(unsigned argument, std::uint64_t mask, std::uint64_t value) {
  return {argument, SCMP_CMP_MASKED_EQ, mask, value};
}

scmp_arg_cmp is_not(unsigned argument, std::uint64_t value) {
  return {argument, SCMP_CMP_NE, value, 0};
}

class Filter {
 public:
  void add(std::uint32_t action, std::initializer_list<int> calls,
           std::initializer_list<scmp_arg_cmp> conditions = {}) {
    for (const int call : calls) {
      check(seccomp_rule_add_array(context_.get(), action, call,
                                   static_cast<unsigned>(conditions.size()), conditions.begin()));
    }
  }

  int load() {
    check(seccomp_attr_set(context_.get(), SCMP_FLTATR_API_SYSRAWRC, 1));
    check(seccomp_load(context_.get()));
    return check(seccomp_notify_fd(context_.get()));
  }

 private:
  static int check(int result) {
    if (result < 0) throw std::system_error(-result, std::generic_category(), "seccomp");
    return result;
  }

  std::unique_ptr<void, void (*)(void*)> context_{seccomp_init(SCMP_ACT_ALLOW), &seccomp_release};
};

constexpr std::uint32_t ask = SCMP_ACT_NOTIFY;
constexpr std::uint32_t deny = SCMP_ACT_ERRNO(EPERM);
/// ENOSYS makes libraries fall back on an older call.
constexpr std::uint32_t absent = SCMP_ACT_ERRNO(ENOSYS);

void guard_sockets(Filter& filter) {
  filter.add(ask, {SYS_socket, SYS_listen, SYS_connect});
  filter.add(deny, {SYS_socketpair}, {is_not(0, AF_UNIX)});
  // Datagram and raw sockets can send to any address without connecting.
  constexpr std::uint64_t type_bits = 0xf;
  for (const unsigned type : {SOCK_DGRAM, SOCK_RAW}) {
    filter.add(deny, {SYS_socketpair}, {bits_are(1, type_bits, type)});
  }
}

void guard_processes(Filter& filter) {
  // These calls become no-ops, so that all processes stay in one group, which one signal kills.
  filter.add(SCMP_ACT_ERRNO(0), {SYS_setsid, SYS_setpgid});
  filter.add(ask, {SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo,
                   SYS_setpriority});
  filter.add(ask,
             {SYS_prlimit64, SYS_sched_setaffinity, SYS_sched_setattr, SYS_sched_setparam,
              SYS_sched_setscheduler},
             {is_not(0, 0)});
  filter.add(absent, {SYS_pidfd_send_signal, SYS_ioprio_set});
  // A descriptor's owner gets SIGIO, so setting the owner could signal an outside process.
  for (const unsigned request : std::array<unsigned, 2>{F_SETOWN, F_SETOWN_EX}) {
    filter.add(deny, {SYS_fcntl}, {bits_are(1, int_bits, request)});
  }
  for (const unsigned request : std::array<unsigned, 2>{FIOSETOWN, SIOCSPGRP}) {
    filter.add(deny, {SYS_ioctl}, {bits_are(1, int_bits, request)});
  }
  // IPC objects and keyrings are shared by all of a user's processes.
  filter.add(absent, {SYS_shmget, SYS_shmat, SYS_shmctl, SYS_semget, SYS_semop, SYS_semtimedop,
                      SYS_semctl, SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl, SYS_mq_open,
                      SYS_mq_unlink, SYS_add_key, SYS_request_key, SYS_keyctl});
}

void guard_files(Filter& filter) {
  filter.add(ask, {SYS_chmod, SYS_fchmod, SYS_fchmodat, SYS_utimensat, SYS_truncate});
  filter.add(deny, {SYS_chown, SYS_fchown, SYS_lchown, SYS_fchownat, SYS_utime, SYS_utimes,
                    SYS_futimesat});
  filter.add(SCMP_ACT_ERRNO(ENOTSUP), {SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr,
                                       SYS_lremovexattr, SYS_fremovexattr});
  for (const std::uint64_t request : {FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR}) {
    filter.add(deny, {SYS_ioctl}, {bits_are(1, int_bits, request)});
  }
  // O_TRUNC empties a file even if it is not opened for writing.
  for (const unsigned mode : std::array<unsigned, 2>{O_RDONLY, O_ACCMODE}) {
    filter.add(deny, {SYS_open}, {bits_are(1, O_ACCMODE | O_TRUNC, mode | O_TRUNC)});
    filter.add(deny, {SYS_openat}, {bits_are(2, O_ACCMODE | O_TRUNC, mode | O_TRUNC)});
  }
  for (const unsigned mode : std::array<unsigned, 2>{O_WRONLY, O_RDWR}) {
    filter.add(ask, {SYS_openat}, {bits_are(2, O_ACCMODE, mode)});
  }
}

}  // namespace

int load_filter() {
  Filter filter;
  guard_sockets(filter);
  guard_processes(filter);
  guard_files(filter);
  // seccomp cannot inspect openat2 or io_uring requests. The others can observe the whole machine.
  filter.add(absent, {SYS_openat2, SYS_io_uring_setup, SYS_bpf, SYS_perf_event_open, SYS_syslog});
  // Calls newer than Linux 6.1 include more ways to change a file, such as fchmodat2.
  constexpr int end_of_numbers = 512;
  for (int call = SYS_set_mempolicy_home_node + 1; call < end_of_numbers; ++call) {
    filter.add(absent, {call});
  }
  return filter.load();
}

}  // namespace tuner::landlock
