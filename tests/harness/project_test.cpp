// Command tasks, as far as they go without a GPU.
#include "harness/task/bundle.hpp"
#include "harness/task/kernel_file.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/sandbox.hpp"

namespace tuner::test {
namespace {

using namespace harness;

struct UsersProject {
  UsersProject() {
    sandbox.write("code/kernels/my matmul.py", "tile = 64\nstages = 2");
    sandbox.write("code/windows.cu", "one\r\ntwo\r\n");
    sandbox.write("code/serve.py", "import kernels\n");
    sandbox.write("code/.env", "KEY=secret\n");
    sandbox.write("code/night/campaign.sqlite", "");
  }

  TaskFile load() const { return load_task(sandbox.write("task.yaml", text)); }

  Sandbox sandbox;
  std::string text = R"(name: mine
dtype: bf16
project:
  folder: code
  editable: [kernels/my matmul.py, ./windows.cu]
  run: python3 serve.py
shapes: [{m: 64}]
tolerance: 0.02
knobs:
  WARPS: {values: [4, 8], default: 4}
)";
};

TEST_CASE_METHOD(UsersProject, "a project's copy has no keys and no other run's kernels (17, 27)") {
  const TaskFile task = load();
  CHECK(task.project->files.size() == 3);
  CHECK(task.project->reference == task.project->run);
  sandbox.write("code/.env", "KEY=another\n");
  CHECK(load().fingerprint() == task.fingerprint());
  sandbox.write("code/serve.py", "pass\n");
  CHECK(load().fingerprint() != task.fingerprint());
}

TEST_CASE_METHOD(UsersProject, "a winner comes back as a patch that keeps each file's line ends") {
  const TaskFile task = load();
  agent::Candidate winner = task.seed_candidate();
  winner.source = replaced(replaced(winner.source, "stages = 2", "stages = 3"), "two", "2");
  winner.knobs["WARPS"] = 8;
  const Path patch = sandbox.write("best.patch", patch_of(*task.project, winner));
  const agent::Candidate read_back = read_kernel_file(patch, task, {});
  CHECK(read_back.source == winner.source);
  CHECK(read_back.knobs == winner.knobs);

  REQUIRE(run({.program = "/usr/bin/patch",
               .arguments = {"-p1", "--binary"},
               .folder = sandbox / "code",
               .input = patch})
              .succeeded());
  CHECK(read_file(sandbox / "code/kernels/my matmul.py") == "tile = 64\nstages = 3");
  CHECK(read_file(sandbox / "code/windows.cu") == "one\r\n2\r\n");
  CHECK_THROWS_WITH(read_kernel_file(patch, load(), {}), has("does not apply"));
}

TEST_CASE_METHOD(UsersProject, "a candidate can change only the editable files (27)") {
  const TaskFile task = load();
  const std::string seed = task.seed_candidate().source;
  CHECK_FALSE(unbundle(*task.project, seed + "\n==> serve.py <==\npass\n").contains("serve.py"));
  CHECK_THROWS_WITH(unbundle(*task.project, replaced(seed, "windows.cu", "serve.py")),
                    has("`==> windows.cu <==` must stay"));
}

TEST_CASE_METHOD(UsersProject, "a mistake in a command task is named") {
  const std::string clean = text;
  for (const auto& [old_text, new_text, message] : std::vector<std::array<std::string, 3>>{
           {"folder: code", "folder: cod", ":4: there is no folder 'cod'"},
           {"./windows.cu", "window.cu", "did you mean windows.cu?"},
           {"./windows.cu", "../task.yaml", "the project has no file '../task.yaml'"},
           {"python3 serve.py", "[]", ":6: the command is empty"},
           {"  run:", "  kernels: (\n  run:", ":6: "}}) {
    text = replaced(clean, old_text, new_text);
    CHECK_THROWS_WITH(load(), has(message));
  }
}

}  // namespace
}  // namespace tuner::test
