// Each case runs once with each mechanism, on files and a socket that it sets up itself.
#include "harness/machine/confinement.hpp"

#include <thread>

#include "tests/support/catch.hpp"
#include "tests/support/model_server.hpp"
#include "tests/support/sandbox.hpp"

namespace tuner::test {
namespace {

using namespace harness;
using namespace std::chrono_literals;

/// A process chooses its mechanism once, and CTest gives each case a process.
void use(const std::string& mechanism) {
  setenv(confinement_variable, mechanism.c_str(), 1);
  try {
    if (find_confinement() != mechanism) skip("a process of its own");
  } catch (const Unavailable&) {
    skip("a machine that allows " + mechanism);
  }
}

Command script(const Sandbox& sandbox, const std::string& text) {
  sandbox.write("job/mine", "");
  return {.program = "/bin/bash", .arguments = {"-c", text}, .folder = sandbox / "job"};
}

void require_privacy() {
  const Sandbox sandbox;
  const std::string secret = sandbox.write("other run/best.cu", "the secret");
  const std::string shown = sandbox.write("shown/task", "the task");
  const auto output = [&](const std::string& text) {
    const Completion result = run_confined(script(sandbox, text), {.readable = {shown}});
    return result.out + result.err;
  };
  setenv("A_PROVIDERS_KEY", "the secret", 1);
  CHECK_THAT(output("cat '" + secret + "'"), has("No such file"));
  CHECK_THAT(output("env; cat /proc/*/environ"), has("PATH=") && !has("the secret"));
  CHECK_THAT(output("ls /etc/passwd"), has("No such file"));
  CHECK_THAT(output("ls -A '" + environment_variable("HOME") + "' 2>&1 | grep -cv 'No such'"),
             has("0"));
  CHECK_THAT(output("cat " + shown + "; echo > " + shown), has("the task") && has("Read-only"));
  CHECK_THAT(output("cat /proc/*/comm"), !has("tuner-tests"));
  CHECK(output("pwd; echo done > mine") == "/job\n");
  CHECK(read_file(sandbox / "job/mine") == "done\n");

  const ModelServer server({});
  const std::string endpoint = server.endpoint();
  const std::string port = std::to_string(std::stoi(endpoint.substr(endpoint.rfind(':') + 1)));
  const Command connect = script(sandbox, "exec 3<>/dev/tcp/127.0.0.1/" + port);
  CHECK_FALSE(run_confined(connect, {}).succeeded());
  CHECK(run(connect).succeeded());
}

void require_limits() {
  const Sandbox sandbox;
  Command orphan = script(sandbox,
                          "setsid bash -c 'while :; do echo >> mine; sleep 0.02; done' "
                          "> /dev/null 2>&1 & sleep 60");
  orphan.deadline = 2s;
  CHECK(run_confined(orphan, {}).ending == Completion::Ending::timed_out);
  std::this_thread::sleep_for(300ms);
  const std::size_t beats = read_file(sandbox / "job/mine").size();
  std::this_thread::sleep_for(300ms);
  CHECK(beats > 0);
  CHECK(read_file(sandbox / "job/mine").size() == beats);

  Command glutton = script(sandbox, "head -c 2G /dev/zero | tail");
  glutton.memory_limit_bytes = 64 << 20;
  CHECK(run_confined(glutton, {}).ending == Completion::Ending::outgrew);

  Command flood = script(sandbox, "head -c 50M /dev/zero; head -c 50M /dev/zero > mine");
  flood.output_limit_bytes = 1000;
  flood.file_limit_bytes = 1 << 20;
  CHECK(run_confined(flood, {}).out.size() == 1000);
  CHECK(file_size(sandbox / "job/mine") == 1 << 20);
}

TEST_CASE("bubblewrap hides files, keys, processes and the network, and holds to limits (17, 42)") {
  use("bubblewrap");
  require_privacy();
  require_limits();
}

TEST_CASE("namespaces alone do the same (17, 42)") {
  use("namespaces");
  require_privacy();
  require_limits();
}

TEST_CASE("neither the compiler nor a plan can quote a private file (27, 42)") {
  const Sandbox sandbox;
  const std::string secret = sandbox.write("key", "the_secret");
  sandbox.write("task.yaml", replaced(shipped("configs/saxpy.yaml"), "saxpy/seed.cu", "seed.cu"));
  const auto complaint = [&](const std::string& seed, const std::string& mechanism) {
    sandbox.write("seed.cu", seed);
    const Completion result =
        sandbox.tuner({"check", "task.yaml", "--build"}, {{confinement_variable, mechanism}});
    return result.out + result.err;
  };
  const std::string seed = shipped("kernels/saxpy/seed.cu");
  const std::string including = "#include \"" + secret + "\"\n" + seed;
  CHECK_THAT(complaint(including, ""), has("No such file") && !has("the_secret"));
  CHECK_THAT(complaint(including, "none"), has("the_secret"));

  const std::string reading = "#include <fstream>\n" +
                              replaced(seed, "return {.launches",
                                       R"(std::string word = "nothing"; std::ifstream(")" + secret +
                                           "\") >> word; throw std::runtime_error(word);"
                                           "return {.launches");
  CHECK_THAT(complaint(reading, ""), has("nothing") && !has("the_secret"));
  CHECK_THAT(complaint(reading, "none"), has("the_secret"));
}

TEST_CASE("a machine that cannot confine says so, and needs the flag") {
  const Sandbox sandbox;
  const Path refusing = sandbox.write("bin/bwrap", "#!/bin/sh\necho not permitted >&2; exit 1\n");
  permissions(refusing, std::filesystem::perms::owner_all);
  const std::map<std::string, std::string> machine{
      {"PATH", refusing.parent_path().string() + ":" + environment_variable("PATH")},
      {confinement_variable, "bubblewrap"}};
  const Completion refused = sandbox.tuner({"check", "saxpy", "--build"}, machine);
  CHECK(refused.exited_with(3));
  CHECK_THAT(refused.err, has("cannot be confined") && has("not permitted") && has("--unconfined"));
  CHECK(sandbox.tuner({"check", "saxpy", "--build", "--unconfined"}, machine).succeeded());
}

}  // namespace
}  // namespace tuner::test
