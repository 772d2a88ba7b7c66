#include "harness/store/stored_task.hpp"

#include "harness/store/store.hpp"
#include "platform/installation.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/sandbox.hpp"

namespace tuner::test {
namespace {

using namespace harness;

Header header_of(const TaskFile& task) {
  Header header;
  header.task_fingerprint = task.fingerprint();
  header.task_files = task.file_hashes();
  return header;
}

/// The fingerprints in these tests are those that the release 0.1 gave the same files.
Header released_header(const std::string& fingerprint) {
  Header header;
  header.task_fingerprint = fingerprint;
  return header;
}

struct ProjectWithALog {
  ProjectWithALog() {
    sandbox.write("code/kernel.py", "stages = 2\n");
    sandbox.write("code/serve.py", "import kernel\n");
    sandbox.write("code/run.log", "");
  }

  void pass_a_night() const {
    sandbox.write("code/run.log", "seed  0.925x\n");
    sandbox.write("code/morning.html", "<html>");
  }

  Sandbox sandbox;
  Path file = sandbox.write("task.yaml", R"(name: mine
dtype: bf16
project: {folder: code, editable: [kernel.py], run: python3 serve.py}
shapes: [{m: 64}]
tolerance: 0.02
)");
};

TEST_CASE_METHOD(ProjectWithALog, "logs, pages and new files do not change a campaign's project") {
  const Header header = header_of(load_task(file));
  pass_a_night();
  CHECK(load_task(file).fingerprint() == header.task_fingerprint);
  sandbox.write("code/notes.txt", "try three stages\n");
  CHECK_FALSE(load_stored_task(file, header).project->files.contains("notes.txt"));

  sandbox.write("code/serve.py", "pass\n");
  CHECK_THROWS_WITH(load_stored_task(file, header), has("serve.py has changed."));
  remove(sandbox / "code/serve.py");
  CHECK_THROWS_WITH(load_stored_task(file, header), has("serve.py is gone."));
}

TEST_CASE_METHOD(ProjectWithALog, "a released campaign finds its project after its log has grown") {
  const Header header =
      released_header("4c83ec541e12db9b595509cfb2ac1bc2c760fcb42a0fc52cb36565dac3bf4715");
  pass_a_night();
  CHECK(load_stored_task(file, header).fingerprint() == header.task_fingerprint);
  sandbox.write("code/serve.py", "pass\n");
  CHECK_THROWS_AS(load_stored_task(file, header), InputError);
}

TEST_CASE("a plug-in's data is part of its task, but was not in a released campaign") {
  const Sandbox sandbox;
  sandbox.write("seed.cu", "seed");
  sandbox.write("task.cu", "task");
  sandbox.write("data/weights", "one");
  const Path file = sandbox.write("task.yaml", R"(name: mine
dtype: fp32
seed: seed.cu
plugin: {sources: [task.cu], data: data}
shapes: [{m: 64}]
tolerance: 0.02
)");
  const Header released =
      released_header("794a13b20d18eaa34fd872125eefde80cddaea244cb244d4150c11a44257566a");
  CHECK(load_stored_task(file, released).fingerprint() == released.task_fingerprint);

  const Header header = header_of(load_task(file));
  sandbox.write("data/weights", "two");
  CHECK_THROWS_WITH(load_stored_task(file, header), has("plugin.data/weights has changed"));
}

TEST_CASE("a campaign on a shipped task goes on with the task that its release shipped") {
  const Header header =
      Store::open(installation::shared("results/earlier/0.1/flash_attention")).header();
  CHECK(load_task("flash_attention").method.distributions.size() == 4);
  CHECK(load_stored_task("flash_attention", header).method.distributions.size() == 3);
}

}  // namespace
}  // namespace tuner::test
