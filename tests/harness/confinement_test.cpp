// Each case runs once with each mechanism, on files and a socket that it sets up itself.
#include "harness/machine/confinement.hpp"

#include <future>
#include <thread>

#include "platform/installation.hpp"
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

Command python(const Sandbox& sandbox, const std::string& text) {
  skip_without("/usr/bin/python3");
  Command command = script(sandbox, text);
  command.program = "/usr/bin/python3";
  return command;
}

/// Namespaces leave a file out, and Landlock denies it.
bool says_out_of_reach(const std::string& complaint) {
  return complaint.find("No such file") != std::string::npos ||
         complaint.find("Permission denied") != std::string::npos;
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
  CHECK(says_out_of_reach(output("cat '" + secret + "'")));
  CHECK_THAT(output("env"), has("PATH=") && !has("the secret"));
  CHECK(says_out_of_reach(output("cat /etc/passwd")));
  CHECK(output("ls -A '" + environment_variable("HOME") + "' 2>/dev/null").empty());
  CHECK_THAT(output("cat " + shown + "; echo > " + shown),
             has("the task") && (has("Read-only") || has("Permission denied")));
  CHECK(output("touch $TMPDIR/left").empty());
  CHECK_THAT(output("ls $TMPDIR/left; echo done > mine"), has("No such file"));
  CHECK(read_file(sandbox / "job/mine") == "done\n");
  if (find_confinement() != "landlock") {
    CHECK_THAT(output("ls /etc/passwd"), has("No such file"));
    CHECK_THAT(output("cat /proc/*/comm"), !has("tuner-tests"));
    CHECK(output("pwd") == "/job\n");
  }

  const ModelServer server({});
  const std::string endpoint = server.endpoint();
  const std::string port = std::to_string(std::stoi(endpoint.substr(endpoint.rfind(':') + 1)));
  const Command connect = script(sandbox, "exec 3<>/dev/tcp/127.0.0.1/" + port);
  CHECK_FALSE(run_confined(connect, {}).succeeded());
  CHECK(run(connect).succeeded());
}

/// Prints the name of each attempt that succeeds.
constexpr const char* attempts = R"(
import os, resource, socket, threading
from socket import AF_UNIX, SOCK_DGRAM
def attempt(**actions):
    for name, action in actions.items():
        try:
            action()
            print(name, end=" ")
        except OSError:
            pass
)";

void require_distance_from_other_processes() {
  const Sandbox sandbox;
  Command neighbour = python(sandbox, R"(
import json, os, socket, time
kept = [socket.socket(socket.AF_UNIX) for _ in range(2)]
for each, name in zip(kept, ("\0" + os.getcwd(), "../stream")):
    each.bind(name)
    each.listen()
local = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
local.bind("../datagrams")
udp = socket.socket(type=socket.SOCK_DGRAM)
udp.bind(("127.0.0.1", 0))
with open("partial", "w") as file:
    json.dump([os.getpid(), os.getcwd(), udp.getsockname()[1]], file)
os.rename("partial", "neighbour")
time.sleep(60))");
  const std::stop_source stop;
  neighbour.stop = stop.get_token();
  neighbour.environment["A_PROVIDERS_KEY"] = "the secret";
  const auto ending = std::async(std::launch::async, [&] { return run(neighbour); });
  while (!exists(sandbox / "job/neighbour")) {
    REQUIRE(ending.wait_for(10ms) == std::future_status::timeout);
  }
  const Command visit = python(sandbox, attempts + std::string(R"(
import json
pid, folder, port = json.load(open("neighbour"))
outside = os.path.dirname(folder)
def udp():
    sender = socket.socket(type=SOCK_DGRAM)
    sender.connect(("127.0.0.1", port))
    sender.send(b"")
    sender.send(b"")  # A loopback of its own takes the first, and reports that nobody listens.
if not os.path.islink("link"):
    os.symlink(outside + "/stream", "link")
attempt(
    environ=lambda: open(f"/proc/{pid}/environ").read(),
    memory=lambda: open(f"/proc/{pid}/mem"),
    signal=lambda: os.kill(pid, 0),
    group=lambda: os.killpg(pid, 0),
    limit=lambda: resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0)),
    priority=lambda: os.setpriority(os.PRIO_PROCESS, pid, 19),
    abstract=lambda: socket.socket(AF_UNIX).connect("\0" + folder),
    path=lambda: socket.socket(AF_UNIX).connect(outside + "/stream"),
    link=lambda: socket.socket(AF_UNIX).connect("link"),
    datagram=lambda: socket.socket(AF_UNIX, SOCK_DGRAM).sendto(b"", outside + "/datagrams"),
    pair=lambda: socket.socketpair(type=SOCK_DGRAM)[0].sendto(b"", outside + "/datagrams"),
    udp=udp,
)
print("end"))"));
  CHECK(run_confined(visit, {.gpu = true}).out == "end\n");
  CHECK(run(visit).out ==
        "environ memory signal group limit priority abstract path link datagram pair udp end\n");
  stop.request_stop();
}

void require_files_to_keep_their_metadata() {
  const Sandbox sandbox;
  const std::string shown = sandbox.write("shown", "the task");
  const auto changes_to = [&](const std::string& file) {
    const Command command = python(sandbox, attempts + ("file = '" + file) + R"('
link = os.environ["TMPDIR"] + "/link"
os.symlink(os.path.abspath(file), link)
attempt(
    chmod=lambda: os.chmod(file, 0o700),
    linked=lambda: os.chmod(link, 0o700),
    fchmod=lambda: os.chmod(os.open(file, os.O_RDONLY), 0o700),
    truncate=lambda: os.truncate(file, 3),
    times=lambda: os.utime(file, (5, 5)),
)
print("end"))");
    return run_confined(command, {.readable = {shown}}).out;
  };
  CHECK(changes_to(shown) == "end\n");
  run_confined(python(sandbox, "import os; os.open('" + shown + "', os.O_RDONLY | os.O_TRUNC)"),
               {.readable = {shown}});
  CHECK(read_file(shown) == "the task");
  CHECK(changes_to("mine") == "chmod linked fchmod truncate times end\n");
  CHECK(run({"/usr/bin/stat", {"-c", "%a %s %Y", sandbox / "job/mine"}}).out == "700 3 5\n");
}

/// What CUDA, its profilers and Python's libraries do among themselves.
void require_room_to_work() {
  const Sandbox sandbox;
  const Completion result = run_confined(python(sandbox, attempts + std::string(R"(
import mimetypes, multiprocessing, subprocess, tempfile
def talk(name):
    server, client = socket.socket(AF_UNIX), socket.socket(AF_UNIX)
    server.bind(name)
    server.listen()
    client.connect(name)
    client.send(b"x")
    assert server.accept()[0].recv(1) == b"x"
def name_thread():
    with open(f"/proc/self/task/{threading.get_native_id()}/comm", "w") as file:
        file.write("named")
    assert open("/proc/self/comm").read() == "named\n"
def stop_child():
    child = subprocess.Popen(["sleep", "60"], start_new_session=True)
    child.terminate()
    assert child.wait() == -15
attempt(
    abstract=lambda: talk(f"\0{os.environ['TMPDIR']}"),
    path=lambda: talk("socket"),
    thread=name_thread,
    child=stop_child,
    pool=lambda: multiprocessing.Pool(1).map(abs, [1]),
    move=lambda: os.rename(tempfile.mkstemp()[1], tempfile.mkdtemp() + "/moved"),
    types=mimetypes.init,
))")),
                                         {.gpu = true});
  CHECK(result.out + result.err == "abstract path thread child pool move types ");
  CHECK(run_confined(script(sandbox, "kill -SEGV $$"), {}).describe() == "was killed by SIGSEGV");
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

void require_all_of(const std::string& mechanism) {
  use(mechanism);
  require_privacy();
  require_limits();
  require_distance_from_other_processes();
  require_files_to_keep_their_metadata();
  require_room_to_work();
}

TEST_CASE("bubblewrap hides files, keys, processes and the network, and holds to limits (17, 42)") {
  require_all_of("bubblewrap");
}

TEST_CASE("Landlock and seccomp do the same (17, 42)") { require_all_of("landlock"); }

TEST_CASE("under Landlock, no process outlives a tuner that is killed") {
  use("landlock");
  const Sandbox sandbox;
  const std::string launcher = installation::internal("tuner-landlock");
  run(script(sandbox, "set -m; '" + launcher + R"(' --read / --write . -- bash -c '
      setsid bash -c "for n in {1..500}; do echo >> mine; sleep 0.02; done" & wait' &> log &
    until [[ -s mine ]]; do sleep 0.01; done; kill -KILL $$)"));
  std::this_thread::sleep_for(300ms);
  const std::size_t beats = read_file(sandbox / "job/mine").size();
  std::this_thread::sleep_for(300ms);
  CHECK(beats > 0);
  CHECK(read_file(sandbox / "job/mine").size() == beats);
}

TEST_CASE("a machine that forbids namespaces, or covers parts of /proc, confines with Landlock") {
  use("landlock");
  skip_without("bwrap");
  const std::vector<std::string> like_ubuntu{"--uid", "1000", "--disable-userns"};
  const std::vector<std::string> like_a_container{"--ro-bind", "/dev/null", "/proc/uptime"};
  for (const auto& machine : {like_ubuntu, like_a_container}) {
    const Sandbox sandbox;
    const auto run_there = [&](const std::vector<std::string>& words) {
      Command command{.program = find_on_path("bwrap").value_or(""),
                      .arguments = {"--unshare-user", "--cap-drop", "ALL", "--dev-bind", "/", "/"},
                      .environment = {{"TUNER_CACHE", sandbox / "new cache"},
                                      {"TUNER_NVIDIA", installation::nvidia_packages()},
                                      {"CUDA_HOME", environment_variable("CUDA_HOME")}},
                      .deadline = 15min};
      for (const auto& more : {machine, words}) {
        command.arguments.insert(command.arguments.end(), more.begin(), more.end());
      }
      return run(command);
    };
    if (!run_there({"true"}).succeeded()) skip("a machine that allows user namespaces");
    const std::string tuner = installation::internal("../bin/tuner");
    CHECK_THAT(run_there({tuner, "doctor"}).out, has("landlock"));
    const Completion built = run_there({tuner, "check", "saxpy", "--build"});
    INFO(built.out << built.err);
    CHECK(built.succeeded());
  }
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
  CHECK_THAT(complaint(including, ""),
             (has("No such file") || has("Permission denied")) && !has("the_secret"));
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
