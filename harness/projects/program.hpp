// A command task's program. It stays alive, and learns each call's seed only when that call is due.
// docs/own-kernels.md has its side of the talk.
#pragma once

#include <future>
#include <variant>

#include "harness/projects/private_copy.hpp"
#include "platform/process/fifo.hpp"

namespace tuner::harness {

struct ProgramCall {
  Bytes output;
  double microseconds = 0;
  double megahertz = 0;
  std::vector<std::string> kernels;
  std::size_t kernels_outside = 0;  ///< Of the marks, since the call before.
};

/// The line that asks for one call.
std::string call_request(const Shape& shape, std::uint64_t seed, const Path& output);

class Program {
 public:
  Program(const PrivateCopy& copy, const std::vector<std::string>& words, CacheState l2,
          std::chrono::seconds timeout);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  /// Or the failure, after which it must not be called again.
  std::variant<ProgramCall, Answer> call(const Shape& shape, std::uint32_t seed);

 private:
  Answer stop_and_blame(bool is_overdue);

  std::chrono::seconds timeout_;
  TemporaryFolder pipes_;
  Fifo requests_{pipes_.path() / "requests"};
  Fifo output_{pipes_.path() / "output"};
  Fifo regions_{pipes_.path() / "stretches"};
  std::stop_source stop_;
  std::future<Completion> ending_;
};

}  // namespace tuner::harness
