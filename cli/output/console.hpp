#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string_view>

namespace tuner::cli {

enum class ExitCode : std::uint8_t {
  done = 0,
  answer_is_no = 1,
  bad_input = 2,
  waiting = 3,
  broken = 70,  ///< EX_SOFTWARE: a full disk, say, or a fault of our own.
};

/// With --json, stdout gets one document and all text goes to stderr.
class Console {
 public:
  bool json = false;

  /// Progress and notices.
  void say(std::string_view text) const;

  /// The command's result, in the form that was asked for.
  void result(std::string_view text, const nlohmann::json& document) const;

  ExitCode fail(ExitCode code, std::string_view message) const;

  /// Prints to stderr only, so it can report a failure after the result.
  static void warn(std::string_view message);

  /// Call this first. Otherwise a file that is opened later could take the descriptor of a closed
  /// standard stream, and receive all that is printed.
  static void reserve_standard_streams();

  /// Call last. Returns `code`, unless something could not be written to stdout.
  static ExitCode finish(ExitCode code);
};

}  // namespace tuner::cli
