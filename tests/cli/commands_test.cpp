#include <algorithm>
#include <map>
#include <set>

#include "platform/installation.hpp"
#include "platform/storage/sqlite.hpp"
#include "platform/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cubins.hpp"
#include "tests/support/model_server.hpp"
#include "tests/support/sandbox.hpp"

namespace tuner::test {
namespace {

Json recorded_campaign() {
  return Sandbox().tuner_json({"report", installation::shared("results/flash_attention")});
}

TEST_CASE("the recorded campaign confirmed a gain, with sound traces of both kernels") {
  const Json campaign = recorded_campaign();
  CHECK(campaign["measured"] == "live");
  CHECK(campaign["best"]["confirmed"] == true);
  CHECK(campaign["seed"]["speedup_vs_reference"] >= 0.7);
  const Json& traces = campaign["seed"]["traces"];
  CHECK(std::ranges::count_if(
            traces, [](const Json& trace) { return trace["of_reference"] == true; }) == 6);
  CHECK(traces.size() == 12);
  for (const Json& trace : traces) {
    CHECK(trace["output_identical"] == true);
    CHECK(trace["lost_records"] == 0);
  }
}

TEST_CASE("a replay takes the recorded campaign's path to its result") {
  const Sandbox sandbox;
  const Json recorded = recorded_campaign();
  const Json replayed =
      sandbox.tuner_json({"run", "flash_attention.yaml", "--executor", "replay", "--out", "out"});
  CHECK(replayed["measured"] == "recorded");
  CHECK(replayed["gpu"] == recorded["gpu"]);
  REQUIRE(replayed["iterations"].size() == recorded["iterations"].size());
  for (std::size_t index = 0; index < recorded["iterations"].size(); ++index) {
    const Json& iteration = replayed["iterations"][index];
    for (const char* key : {"number", "knobs", "hypothesis", "verdict", "speedup_vs_reference"}) {
      CHECK(iteration[key] == recorded["iterations"][index][key]);
    }
    CHECK((iteration["sites_spliced"] > 0) == (iteration["verdict"] == "correct"));
  }
  CHECK(replayed["best"]["speedup_vs_seed"] == recorded["best"]["speedup_vs_seed"]);
  CHECK(read_file(sandbox / "out/best.cu") == shipped("results/flash_attention/best.cu"));
  CHECK(sandbox.tuner_json({"report", "out"})["iterations"] == replayed["iterations"]);
}

TEST_CASE("with no driver, run says in its first and last lines that it replays") {
  skip_with_a_driver();
  const Completion result = Sandbox().tuner({"run", "flash_attention.yaml", "--iterations", "1"});
  REQUIRE(result.succeeded());
  const std::vector<std::string_view> lines = split_lines(result.out);
  for (const std::string_view line : {lines.front(), lines.back()}) {
    CHECK_THAT(std::string(line), has("Replay") && has("recorded on NVIDIA H"));
  }
  CHECK_THAT(result.out, has("Winner: runs/flash_attention-") &&
                             has("unconfirmed, as it was measured only once"));
}

TEST_CASE("with no driver, any other task or a named executor ends with exit 3") {
  skip_with_a_driver();
  const Sandbox sandbox;
  sandbox.write("changed.yaml", replaced(shipped("configs/flash_attention.yaml"), "16384", "8192"));
  sandbox.write("kernel.cu", "");
  for (const std::vector<std::string>& command :
       std::vector<std::vector<std::string>>{{"run", "saxpy"},
                                             {"run", "changed.yaml"},
                                             {"run", "flash_attention", "--executor", "local"},
                                             {"judge", "flash_attention", "kernel.cu"}}) {
    CHECK_THAT(sandbox.tuner_json(command, 3)["error"].get<std::string>(),
               has("no NVIDIA driver") && has("run it on"));
  }
  CHECK_FALSE(exists(sandbox / "runs"));
}

TEST_CASE("a broken driver is never hidden by a replay") {
  const Sandbox sandbox;
  sandbox.write("lib/libcuda.so.1",
                "not a library at all, though it is long enough to have a header......");
  const Completion result =
      sandbox.tuner({"run", "flash_attention"}, {{"LD_LIBRARY_PATH", sandbox / "lib"}});
  CHECK(result.code == 3);
  CHECK_THAT(result.err, has("driver does not work") && has("nvidia-smi"));
}

TEST_CASE("a model works over HTTP, and what was never recorded gets no number") {
  const Sandbox sandbox;
  const Json first_recorded = recorded_campaign()["iterations"][0];
  const ModelServer server({
      calls({{"submit", {{"hypothesis", "recorded"}, {"knobs", first_recorded["knobs"]}}}}),
      calls({{"edit_source",
              {{"old", "if (threadIdx.x % 32 == 0)"}, {"new", "if (threadIdx.x % 32 == 1)"}}},
             {"submit", {{"hypothesis", "new"}}}}),
      {401, "sk-secret has expired"},
  });
  const Completion result =
      sandbox.tuner({"run", "flash_attention", "--executor", "replay", "--agent",
                     "openai_compatible", "--endpoint", server.endpoint(), "--api-key-env",
                     "OPENAI_API_KEY", "--out", "out", "--json"},
                    {{"OPENAI_API_KEY", "sk-secret"}});
  CHECK(result.code == 3);
  CHECK_THAT(result.err, has("answered 401") && has("kept in out"));
  const Json iterations = Json::parse(result.out)["iterations"];
  CHECK(iterations.at(0)["speedup_vs_reference"] == first_recorded["speedup_vs_reference"]);
  CHECK(iterations.at(1)["verdict"] == "not_recorded");
  CHECK(iterations.at(1)["speedup_vs_reference"].is_null());
  CHECK(iterations.at(1)["sites_spliced"] > 0);

  CHECK(server.requests().at(0).authorization == "Bearer sk-secret");
  CHECK_THAT(server.requests().at(1).last_text(),
             has("Findings") && has("us more than B") && has("cudnn_generated"));
  const Database database(sandbox / "out/campaign.sqlite", Database::Access::read);
  CHECK(database.query("SELECT count(*) FROM messages").at(0).at(0) == "7");
  CHECK((read_file(sandbox / "out/campaign.sqlite") + result.out + result.err).find("sk-secret") ==
        std::string::npos);
}

TEST_CASE("bad usage and bad input end with exit 2 and the cause") {
  const Sandbox sandbox;
  sandbox.write("typo.yaml", replaced(shipped("configs/saxpy.yaml"), "dtype", "dtpye"));
  sandbox.write("text/campaign.sqlite", "some words, and certainly not a database of any kind");
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"run", "typo.yaml"}, "typo.yaml:5: unknown key"},
      {{"check", "missing.yaml"}, "missing.yaml: no such file"},
      {{"rnu", "saxpy"}, "there is no command rnu"},
      {{"run", "saxpy", "--iterations", "-1"}, "--iterations"},
      {{"run", "flash_attention", "--executor", "replay", "--out", "text"},
       "already holds a campaign"},
      {{"report", "text"}, "not a database"},
      {{"inspect", "typo.yaml"}, "typo.yaml: not a cubin"},
      {{"inspect", "typo.yaml", "--kernel", "("}, "no regular expression"}};
  for (const auto& [command, cause] : cases) {
    CHECK_THAT(sandbox.tuner_json(command, 2)["error"].get<std::string>(), has(cause));
  }
}

TEST_CASE("check prints the task as understood, and prefers the current folder") {
  const Sandbox sandbox;
  CHECK_THAT(sandbox.tuner({"check", "flash_attention.yaml"}).out,
             has("dtype: bf16\n") && has("length=16384"));
  sandbox.write("saxpy.yaml", replaced(shipped("configs/saxpy.yaml"), "fp32", "Half"));
  CHECK(sandbox.tuner_json({"check", "saxpy.yaml"})["dtype"] == "fp16");
}

TEST_CASE("inspect lists phases without a GPU") {
  const Sandbox sandbox;
  sandbox.write("a.cubin", compile_attention().bytes());
  CHECK(sandbox.tuner_json({"inspect", "a.cubin"})["kernels"].size() == 2);
  CHECK(sandbox.tuner_json({"inspect", "a.cubin", "--kernel", "full$"})["kernels"].size() == 1);
  CHECK(sandbox.tuner_json({"inspect", "a.cubin", "--kernel", "^full"}, 1)["kernels"].empty());
  CHECK_THAT(sandbox.tuner({"inspect", "a.cubin"}).out,
             has("attention_causal: sm_90") && has("wait free buffer"));
}

TEST_CASE("inspect tells from the code which roles run each phase") {
  const Sandbox sandbox;
  const auto roles_by_kind = [&](const tracer::nvidia::Cubin& cubin) {
    sandbox.write("a.cubin", cubin.bytes());
    const Json phases = sandbox.tuner_json({"inspect", "a.cubin"})["kernels"][0]["phases"];
    std::map<std::string, std::set<std::string>> roles{{"first", phases.at(0)["roles"]}};
    for (const Json& phase : phases) {
      for (const std::string role : phase["roles"]) roles[phase["kind"]].insert(role);
    }
    return roles;
  };
  using Names = std::set<std::string>;
  const auto attention = roles_by_kind(compile_attention({{"PERSISTENT", 1}}));
  CHECK(attention.at("first") == Names{"consumer", "producer"});
  CHECK(attention.at("softmax") == Names{"consumer"});
  CHECK(attention.at("data_wait") == Names{"consumer"});
  CHECK(attention.at("buffer_wait") == Names{"producer"});
  CHECK(roles_by_kind(compile(shipped("test-programs/blend.cu"))).at("first") == Names{"worker"});
}

TEST_CASE("doctor says what is missing and how to get it") {
  const Sandbox sandbox;
  CHECK(sandbox.tuner_json({"doctor"})["ready"] == true);
  permissions(
      sandbox.write("old/nvidia/cu13/bin/nvcc", "#!/bin/sh\necho 'release 12.4, V12.4.131'\n"),
      std::filesystem::perms::owner_all);
  const Completion result = sandbox.tuner({"doctor"}, {{"TUNER_NVIDIA", sandbox / "old"}});
  CHECK(result.code == 1);
  CHECK_THAT(result.out,
             has("missing  nvcc") && has("older than CUDA 13") && has("install-nvidia"));
}

}  // namespace
}  // namespace tuner::test
