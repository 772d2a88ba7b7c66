#include <fcntl.h>
#include <openssl/crypto.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <thread>

#include "platform/compression.hpp"
#include "platform/errors.hpp"
#include "platform/hash.hpp"
#include "platform/process/process.hpp"
#include "platform/storage/machine_lock.hpp"
#include "platform/text.hpp"
#include "tests/support/catch.hpp"

namespace tuner::test {
namespace {

using namespace std::chrono_literals;

Command shell(const std::string& script) {
  return {.program = "/bin/sh", .arguments = {"-c", script}};
}

TEST_CASE("hashing works while a program exits, after OpenSSL has cleaned up") {
  const std::string expected = sha256("abc");
  const pid_t child = fork();
  if (child == 0) {
    OPENSSL_init_crypto(OPENSSL_INIT_ADD_ALL_DIGESTS, nullptr);
    OPENSSL_cleanup();
    try {
      std::_Exit(sha256("abc") == expected ? 0 : 1);
    } catch (const std::exception&) {
      std::_Exit(1);
    }
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

TEST_CASE("an exit status is told from a signal of the same number") {
  CHECK(run(shell("exit 11")).describe() == "exited with status 11");
  CHECK(run(shell("kill -SEGV $$")).describe() == "was killed by SIGSEGV");
  CHECK_THROWS_AS(run({.program = "/no/such/program"}), Unavailable);
}

TEST_CASE("a deadline ends the grandchildren too") {
  Command command = shell("sleep 600 & echo $!; wait");
  command.deadline = 500ms;
  const Completion result = run(command);
  CHECK(result.ending == Completion::Ending::timed_out);
  // Until its new parent collects it, a killed process lingers as a zombie with no command line.
  const Path command_line = "/proc/" + std::string(trim(result.out)) + "/cmdline";
  CHECK(run(shell("cat " + command_line.string())).out.empty());
}

TEST_CASE("a flood of output is cut, and the child still finishes") {
  Command command = shell("head -c 5000000 /dev/zero; echo done >&2");
  command.output_limit_bytes = 1000;
  const Completion result = run(command);
  CHECK(result.out.size() == 1000);
  CHECK(result.err == "done\n");
}

TEST_CASE("a child inherits no key and no open file") {
  setenv("SOME_API_KEY", "secret", 1);
  const int descriptor = fcntl(STDERR_FILENO, F_DUPFD, 200);
  Command command = shell("env; ls /proc/self/fd");
  command.environment["GIVEN"] = "on purpose";
  const std::string seen = run(command).out;
  close(descriptor);
  CHECK_THAT(seen, has("GIVEN=on purpose") && has("PATH=") && !has("secret"));
  CHECK_THAT(seen, !has("\n" + std::to_string(descriptor) + "\n"));
}

TEST_CASE("text reads the same with a byte-order mark and any line ends") {
  const std::string saved = GENERATE("é\nb\n", "\xef\xbb\xbfé\r\nb\r\n", "é\rb\r");
  const TemporaryFolder folder;
  write_file(folder.path() / "text", saved);
  CHECK(read_text_file(folder.path() / "text", 100) == "é\nb\n");
  write_file(folder.path() / "text", std::string("\xff\xfe"
                                                 "b\0",
                                                 4));
  CHECK_THROWS_WITH(read_text_file(folder.path() / "text", 100), has("save it as UTF-8"));
}

TEST_CASE("an endless or binary file is refused") {
  CHECK_THROWS_WITH(read_text_file("/dev/zero", 4096), has("limit of 4 KiB"));
  CHECK_THROWS_WITH(read_text_file("/bin/sh", 1 << 24), has("not a text file"));
}

TEST_CASE("foreign text is clipped between characters and cannot steer a terminal") {
  CHECK(clip("aéb", 2) == "a [3 more bytes]");
  CHECK(printable("a\x1b[2J\rb\n") == "a?[2J?b\n");
}

TEST_CASE("hashes are SHA-256, and keep the parts of a list apart") {
  CHECK(sha256("abc") == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  CHECK(hash_of_parts({"ab", "c"}) != hash_of_parts({"a", "bc"}));
}

TEST_CASE("compressed data comes back whole, or not at all") {
  const std::string text(10000, 'x');
  const Bytes frame = compress(text);
  CHECK(decompress(frame) == text);
  CHECK_THROWS_AS(decompress(frame.substr(0, frame.size() - 1)), InputError);
  CHECK(decompress(frame + frame) == text + text);
  // What `zstd` writes for 10,000 letters from a pipe: the frame does not state its size.
  using namespace std::string_literals;
  CHECK(decompress("\x28\xb5\x2f\xfd\x00\x58\x83\x38\x01x"s) == text);
}

TEST_CASE("a name is held by one lock at a time") {
  const TemporaryFolder folder;
  const std::string name = folder.path().filename();
  {
    const MachineLock first(name);
    CHECK_FALSE(first.is_taken_elsewhere());
    CHECK(MachineLock(name).is_taken_elsewhere());
    CHECK_FALSE(MachineLock(name + "2").is_taken_elsewhere());
  }
  CHECK_FALSE(MachineLock(name).is_taken_elsewhere());
}

}  // namespace
}  // namespace tuner::test
