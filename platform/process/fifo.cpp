#include "platform/process/fifo.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

#include "platform/scope_exit.hpp"

namespace tuner {
namespace {

/// The largest pipe buffer that Linux grants an unprivileged process by default.
constexpr int pipe_bytes = 1 << 20;

template <class Result>
Result require(Result result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

/// Returns the result of `read`.
ssize_t append_from(int descriptor, Bytes& bytes) {
  static thread_local Bytes chunk(pipe_bytes, 0);
  const ssize_t count = read(descriptor, chunk.data(), chunk.size());
  if (count > 0) bytes.append(chunk.data(), static_cast<std::size_t>(count));
  return count;
}

}  // namespace

Fifo::Fifo(const Path& path) {
  require(mkfifo(path.c_str(), 0600), path.c_str());
  place_ = require(open(path.c_str(), O_PATH | O_CLOEXEC), path.c_str());
}

Fifo::~Fifo() {
  close(place_);
  if (held_ >= 0) close(held_);
}

int Fifo::reopen(int mode) const {
  const std::string path = "/proc/self/fd/" + std::to_string(place_);
  const int descriptor = require(open(path.c_str(), mode | O_NONBLOCK | O_CLOEXEC), "a named pipe");
  fcntl(descriptor, F_SETPIPE_SZ, pipe_bytes);
  return descriptor;
}

void Fifo::hold_open() { held_ = reopen(O_RDWR); }

void Fifo::write(std::string_view text) const {
  require(::write(held_, text.data(), text.size()), "a named pipe");
}

Bytes Fifo::take_waiting() const {
  Bytes bytes;
  append_from(held_, bytes);
  return bytes;
}

std::optional<Bytes> Fifo::receive(std::size_t limit_bytes,
                                   const std::function<bool()>& give_up) const {
  // Linux reports a hang-up to a reader only once a writer has come and gone.
  pollfd reader{reopen(O_RDONLY), POLLIN, 0};
  const ScopeExit close_it([&] { close(reader.fd); });
  Bytes bytes;
  while (bytes.size() <= limit_bytes) {
    const bool is_last_look = give_up();
    const bool is_ready = poll(&reader, 1, 20) > 0;
    if (is_ready && append_from(reader.fd, bytes) == 0) break;
    if (is_last_look && !is_ready) return std::nullopt;
  }
  return bytes;
}

}  // namespace tuner
