#include "cli/output/console.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <iostream>

#include "platform/json.hpp"
#include "platform/text.hpp"

namespace tuner::cli {

void Console::say(std::string_view text) const {
  (json ? std::cerr : std::cout) << printable(text) << std::flush;
}

void Console::result(std::string_view text, const Json& document) const {
  std::cout << (json ? dump(document, 2) + '\n' : printable(text)) << std::flush;
}

ExitCode Console::fail(ExitCode code, std::string_view message) const {
  warn(message);
  result("", {{"error", message}, {"exit_code", static_cast<int>(code)}});
  return code;
}

void Console::warn(std::string_view message) {
  std::cerr << "tuner: " << printable(message) << '\n';
}

void Console::reserve_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // The placeholder is read-only, so that writes to the stream still fail.
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

ExitCode Console::finish(ExitCode code) {
  if (std::cout.flush()) return code;
  warn("cannot write to stdout, so the output is incomplete");
  return ExitCode::broken;
}

}  // namespace tuner::cli
