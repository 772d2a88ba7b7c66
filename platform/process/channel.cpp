#include "platform/process/channel.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <span>
#include <system_error>

namespace tuner {
namespace {

constexpr std::uint64_t largest_message_bytes = std::uint64_t{4} << 30;

[[noreturn]] void fail(int error, const std::string& what) {
  throw std::system_error(error, std::generic_category(), what);
}

/// Binds or connects a new socket. A socket address holds only 107 bytes, so the folder is named
/// through /proc/self/fd.
int open_socket(const Path& path, int (*attach)(int, const sockaddr*, socklen_t)) {
  const int folder = open(path.parent_path().c_str(), O_PATH | O_CLOEXEC);
  if (folder < 0) fail(errno, path);
  const Path short_path = Path("/proc/self/fd") / std::to_string(folder) / path.filename();
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  short_path.native().copy(std::data(address.sun_path), sizeof(address.sun_path) - 1);
  const int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const bool attached = descriptor >= 0 && attach(descriptor, reinterpret_cast<sockaddr*>(&address),
                                                  sizeof(address)) == 0;
  const int error = errno;
  close(folder);
  if (attached) return descriptor;
  if (descriptor >= 0) close(descriptor);
  fail(error, path);
}

void send_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(descriptor, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) fail(errno, "sending a message");
    if (sent > 0) bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
}

bool receive_all(int descriptor, std::span<char> bytes) {
  while (!bytes.empty()) {
    const ssize_t received = recv(descriptor, bytes.data(), bytes.size(), 0);
    if (received == 0 || (received < 0 && errno != EINTR)) return false;
    if (received > 0) bytes = bytes.subspan(static_cast<std::size_t>(received));
  }
  return true;
}

}  // namespace

std::unique_ptr<Channel> Channel::connect(const Path& socket) {
  return std::make_unique<Channel>(open_socket(socket, ::connect));
}

Channel::~Channel() { close(descriptor_); }

void Channel::send(std::string_view message) const {
  const std::uint64_t size = message.size();
  send_all(descriptor_, {reinterpret_cast<const char*>(&size), sizeof(size)});
  send_all(descriptor_, message);
}

std::optional<Bytes> Channel::receive() const {
  std::uint64_t size = 0;
  if (!receive_all(descriptor_, {reinterpret_cast<char*>(&size), sizeof(size)}) ||
      size > largest_message_bytes) {
    return std::nullopt;
  }
  Bytes message(size, '\0');
  if (!receive_all(descriptor_, message)) return std::nullopt;
  return message;
}

void Channel::hang_up() const { shutdown(descriptor_, SHUT_RDWR); }

Listener::Listener(const Path& socket) : descriptor_(open_socket(socket, bind)) {
  listen(descriptor_, SOMAXCONN);
}

Listener::~Listener() { close(descriptor_); }

std::unique_ptr<Channel> Listener::accept() const {
  for (;;) {
    const int accepted = accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC);
    if (accepted >= 0) return std::make_unique<Channel>(accepted);
    if (errno != EINTR && errno != ECONNABORTED) return nullptr;
  }
}

void Listener::hang_up() const { shutdown(descriptor_, SHUT_RD); }

}  // namespace tuner
