// Drives a command task's program, which stays alive between calls and learns each call's seed only
// when that call is due. docs/reference/tasks.md describes the program's side of the protocol.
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
  std::size_t kernels_outside = 0;  ///< Untimed kernels launched since the previous call.
};

/// Returns the request line that asks the program for one call.
std::string call_request(const Shape& shape, std::uint64_t seed, const Path& output);

class Program {
 public:
  Program(const PrivateCopy& copy, const std::vector<std::string>& words, CacheState l2,
          std::chrono::seconds timeout);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  /// Runs one call, or returns the failure. After a failure it must not be called again.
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
