#include <algorithm>

#include "harness/config/agent_file.hpp"
#include "harness/config/executor_file.hpp"
#include "harness/config/study_file.hpp"
#include "harness/machine/toolkit.hpp"
#include "harness/task/kernel_file.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/sandbox.hpp"

namespace tuner::test {
namespace {

using namespace harness;

constexpr const char* small_task = R"(name: small
dtype: bf16
seed: saxpy/seed.cu
plugin: {sources: [saxpy/task.cu]}
shapes:
  - {length: 1024, causal: true}
  - {length: 2048, causal: false}
tolerance: 0.02
knobs:
  STAGES: {values: [2, 3], default: 3, relieves: [data_wait]}
)";

TaskFile load_text(const std::string& text) {
  return load_task(Sandbox().write("task.yaml", text));
}

std::string edited(const std::string& old_text, const std::string& new_text) {
  return replaced(small_task, old_text, new_text);
}

std::string utf16(const std::string& ascii) {
  std::string wide = "\xff\xfe";
  for (const char letter : ascii) {
    wide += letter == '\n' ? std::string("\r\0\n\0", 4) : std::string{letter, 0};
  }
  return wide;
}

TEST_CASE("the shipped attention task has six scored shapes and ragged checks") {
  const TaskFile task = load_task("flash_attention.yaml");
  CHECK(task.dtype == DataType::bf16);
  CHECK(std::ranges::count(task.cases, true, &Case::scored) == 6);
  CHECK(task.cases.at(5).label == "batch=1 length=16384 causal");
  CHECK(task.cases.at(5).shape["heads"] == 16);
  CHECK(task.cases.at(5).shape["head_size"] == 128);
  CHECK(task.cases.back().shape["length"] % 16 != 0);
}

TEST_CASE("hidden shapes cover their range, and their label tells nothing (22)") {
  const TaskFile task = load_text(edited(
      "tolerance", "hidden_shapes: [{length: {from: 8, to: 30, step: 8}, causal: 1}]\ntolerance"));
  std::vector<std::int64_t> lengths;
  for (std::uint64_t random = 0; random < 4; ++random) {
    const Case drawn = draw_case(task.hidden_shapes.at(0), [&] { return random; });
    CHECK(drawn.label == "a hidden shape");
    lengths.push_back(drawn.shape["length"]);
  }
  CHECK(lengths == std::vector<std::int64_t>{8, 16, 24, 8});
}

TEST_CASE("a task as people save and type it reads like a clean one") {
  const std::string clean = small_task;
  const std::string fingerprint = load_text(clean).fingerprint();
  for (const std::string& variant :
       {"\xef\xbb\xbf" + clean, utf16(clean), "---\n" + clean + "...\n",
        "%YAML 1.2\n---\n" + clean + "---\n", "# a\ttab in a comment\n\t\n" + clean,
        edited("bf16", "BF16"), "# caf\xe9\n" + clean, edited("small", "größe 1"),
        edited("bf16", "\"bfloat16\"  "), edited("true", "Yes"), edited("1024", "1_024"),
        edited("1024", "'1024'"), edited("0.02", "2e-2"),
        edited("- {length: 1024, causal: true}\n  - {length: 2048,",
               "- &first {length: 1024, causal: true}\n  - {<<: *first, length: 2048,")}) {
    INFO(variant);
    CHECK(load_text(variant).fingerprint() == fingerprint);
  }
  std::string with_bare_returns = clean;
  std::ranges::replace(with_bare_returns, '\n', '\r');
  CHECK(load_text(with_bare_returns).fingerprint() == fingerprint);
  CHECK(load_text(edited("2048", "2049")).fingerprint() != fingerprint);
  CHECK(load_text(edited("default: 3", "default: 2")).fingerprint() != fingerprint);
}

TEST_CASE("a mistake in a task is named, with its line and the likely fix") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {std::string("```yaml\n") + small_task + "```\n", ":1: this is a Markdown fence"},
      {edited("dtype: ", "dtype:\xc2\xa0"), ":2: this line has a no-break space"},
      {edited("small", "caf\xe9 1"), ":1: this is not UTF-8 text"},
      {utf16(edited("  - {length: 2048", "\t- {length: 2048")),
       ":7: this line is indented with a tab"},
      {edited("dtype:", "dtpye:"), ":2: unknown key 'dtpye'; did you mean dtype?"},
      {edited("bf16", "bf17"), ":2: dtype cannot be 'bf17'; did you mean bf16?"},
      {edited("tolerance", "dtype: fp32\ntolerance"),
       ":8: the key 'dtype' is repeated from line 2"},
      {edited("  - {length: 2048", "\t- {length: 2048"), ":7: this line is indented with a tab"},
      {edited("1024", "long"), ":6: length must be a whole number"},
      {edited("1024", "10.5"), ":6: length must be a whole number"},
      {edited("1024", "-1"), ":6: length must not be negative"},
      {edited("length: 2048", "lenght: 2048"), ":7: unknown key 'lenght'; did you mean length?"},
      {edited("length: 2048, ", ""), ":7: an item of shapes lacks the key 'length'"},
      {edited("2048, causal: false", "1024, causal: true"), ":7: this shape is repeated"},
      {edited("0.02", "[1]"),
       ":8: tolerance must be a number above zero, such as 0.02, but is a list"},
      {edited("1024,", "1024, weight: 0,"), ":6: weight must be a number above zero"},
      {edited("tolerance", "check_shapes: [{length: 1, causal: true, weight: 2}]\ntolerance"),
       ":8: only a shape that is timed can have a weight"},
      {edited("tolerance", "hidden_shapes: [{length: {from: 9, to: 1}, causal: 1}]\ntolerance"),
       ":8: from must not be above to"},
      {edited("tolerance", "distributions: {odd: {mean: 1, to: 2}}\ntolerance"),
       ":8: give either mean and deviation, or from and to"},
      {edited("tolerance", "distributions: {odd: {inputs: {k: {correlated_with: k}}}}\ntolerance"),
       ":8: name an input that has no `correlated_with` of its own"},
      {edited("tolerance", "timing: {l2: hot}\ntolerance"), ":8: l2 cannot be 'hot'"},
      {edited("0.02", "0,02"), ":8: tolerance must be a number"},
      {edited("tolerance: 0.02\n", ""), ":1: the task lacks the key 'tolerance'"},
      {edited("default: 3", "default: 4"),
       ":10: the default of STAGES must be one of its values: 2, 3"},
      {edited("data_wait", "data_wiat"), "did you mean data_wait?"},
      {edited("STAGES", "'A;B'"), ":10: 'A;B' is no name"},
      {edited("small", "../up"), ":1: the name must be one short line"},
      {edited("seed.cu", "sed.cu"), ":3: there is no file 'saxpy/sed.cu'"},
      {edited("[2, 3]", "[2, 3"), ":10: not valid YAML"},
      {edited("tolerance", "---\ntolerance"), ":9: a second document"},
      {edited("name", "version: 2\nnew_key: 1\nname"), ":1: this tuner reads versions up to 1"},
      {"# nothing\n", ":1: the file is empty"},
      {"- a list\n", ":1: the task must be a map"}};
  for (const auto& [text, message] : cases) {
    CHECK_THROWS_WITH(load_text(text), has("task.yaml") && has(message));
  }
  CHECK_THROWS_WITH(load_task("flash_atention.yaml"),
                    has("no such file; did you mean flash_attention.yaml?"));
}

TEST_CASE("a comma inside a number never makes two values, and ordinary lists stay") {
  using Values = std::vector<std::int64_t>;
  const auto values = [](const std::string& list) {
    return load_text("# größe\n" + edited("[2, 3], default: 3", list)).knobs.at(0).values;
  };
  CHECK(values("[1,2,4]") == Values{1, 2, 4});
  CHECK(values("[64,128]") == Values{64, 128});
  CHECK(values("[1,128,256]") == Values{1, 128, 256});
  CHECK(values("[512,256,128]") == Values{512, 256, 128});
  CHECK(values("[32, 64,128]") == Values{32, 64, 128});
  CHECK(values("[512,1024, 2048]") == Values{512, 1024, 2048});
  CHECK(values("[16, 384]") == Values{16, 384});
  CHECK(values("[010, 016]") == Values{10, 16});
  CHECK(values("[008,016]") == Values{8, 16});
  for (const char* list : {"[512, 1,024]", "[512,1,024]", "[1,024]", "[512, 8,192]", "[16,384]",
                           "[100, 2,500]", "[1,000,000]", "[\n    512,\n    1,024]"}) {
    INFO(list);
    CHECK_THROWS_WITH(values(list), has("the comma in") && has("separates values"));
  }
  CHECK_THROWS_WITH(load_text(edited("1024", "1,024")), has(":6: the comma in 1,024"));
  CHECK_THROWS_WITH(load_text(edited("1024,", "1024, weight: 1,5,")), has(":6: the comma in 1,5"));
  CHECK_THROWS_WITH(values("[512, 1.024]"), has("is 1.024") && has("write 1024"));
  CHECK(values("[4096.000, 32.0]") == Values{4096, 32});
}

TEST_CASE("a misspelt option of a shape is no size") {
  const auto with_key = [](const std::string& key, const std::string& more = "") {
    return load_text(edited("true}\n  - {length: 2048, causal: false}", "true, " + key + ": 2}") +
                     more);
  };
  for (const char* key : {"wieght", "weigth", "Weight", "weigh", "weights", "wheight"}) {
    CHECK_THROWS_WITH(with_key(key), has(":6: unknown key") && has("did you mean weight?"));
  }
  for (const char* key : {"max_regresion_percent", "max_regression", "maxRegressionPercent",
                          "max_regression_pct", "regression_percent", "max_rgeression_percent"}) {
    CHECK_THROWS_WITH(with_key(key), has("did you mean max_regression_percent?"));
  }
  for (const char* key : {"height", "Height", "width", "eight", "weight_bits", "weight2", "right",
                          "n_weights", "weighted", "w_height", "regressors", "max_registers"}) {
    CHECK(with_key(key).cases.at(0).shape[key] == 2);
  }
  for (const char* more :
       {"constants: {weights: 1}", "check_shapes: [{length: 1, causal: 1, weights: 1}]"}) {
    CHECK(with_key("weights", more).cases.at(0).shape["weights"] == 2);
  }
}

TEST_CASE("extra_body keeps the types of YAML, and an unclear value is asked about") {
  const auto agent = [](const std::string& line) {
    const std::string top = "kind: chat\nmodel: m\nendpoint: http://localhost/v1\n";
    return choose_agent({Sandbox().write("a.yaml", top + line), {}, {}}).model;
  };
  const std::vector<std::pair<std::string, std::string>> sent{
      {"False", "false"},
      {"TRUE", "true"},
      {"'false'", "\"false\""},
      {"\"123\"", "\"123\""},
      {"!!str 5", "\"5\""},
      {"!!float 5", "5.0"},
      {"'null'", "\"null\""},
      {"~", "null"},
      {".7", "0.7"},
      {"+5", "5"},
      {"010", "10"},
      {"0x10", "16"},
      {"1e-3", "0.001"},
      {"32_000", "32000"},
      {"'no'", "\"no\""},
      {"1.2.3", "\"1.2.3\""},
      {"[13,198]", "[13,198]"},
      {"18446744073709551615", "18446744073709551615"}};
  for (const auto& [written, json] : sent) {
    CHECK(agent("extra_body: {a: " + written + "}").extra_body == "{\"a\":" + json + "}");
  }
  CHECK(agent("extra_body:\n  a: |-\n    7").extra_body == R"({"a":"7"})");
  for (const char* line :
       {"extra_body: {a: no}", "extra_body: {a: 0,7}", "extra_body:\n  a: 32,000",
        "extra_body: {a: .inf}", "extra_body: {a:1}", "extra_body: {a: !!int x}",
        "extra_body: {a: 99999999999999999999}", "max_tokens: 32.000", "timeout_seconds: 1.800"}) {
    INFO(line);
    CHECK_THROWS_WITH(agent(line), has("a.yaml:4") || has("a.yaml:5"));
  }
}

TEST_CASE("executor and study files ask about unclear numbers too") {
  const Sandbox sandbox;
  CHECK_THROWS_WITH(
      choose_executor(sandbox.write("e.yaml", "kind: slurm\ntimeout_seconds: 21.600")),
      has("e.yaml:2") && has("write 21600"));
  const auto study = [&](const std::string& budget, const std::string& targets) {
    const std::string top = "name: s\ntask: saxpy\nagent: search\narms: [{tracer: none}]\n";
    return load_study(sandbox.write("s.yaml", top + "repeats: 1\nbudget: {iterations: 1, " +
                                                  budget + "}\ntargets: " + targets),
                      {});
  };
  CHECK(std::get<StudyFile>(study("", "[1.000,1.050, 2]")).targets == std::vector{1.0, 1.05, 2.0});
  CHECK_THROWS_WITH(study("", "[1,5, 2]"), has("s.yaml:7: the comma in 1,5"));
  CHECK_THROWS_WITH(study("", "[1,05]"), has("s.yaml:7: the comma in 1,05"));
  CHECK_THROWS_WITH(study("tokens: 2,000,000", "[1]"), has("s.yaml:6: the comma in 2,000"));
  CHECK_THROWS_WITH(study("gpu_minutes: 1.200", "[1]"), has("write 1200"));
}

TEST_CASE("a file beyond the limits on size, nesting or aliases is refused") {
  CHECK_THROWS_WITH(load_text(small_task + std::string(300'000, '#')), has("limit of 256 KiB"));
  CHECK_THROWS_WITH(load_text("a: " + std::string(100'000, '[') + std::string(100'000, ']')),
                    has("limit of 16 levels"));
  CHECK_THROWS_WITH(load_text("a: &loop [*loop]"), has("part of its own value"));
  std::string laughs = "a: &a [x, x, x, x, x, x, x, x, x]\n";
  for (char name = 'b'; name < 'l'; ++name) {
    laughs += std::string{name} + ": &" + name + " [";
    for (int copy = 0; copy < 9; ++copy) {
      laughs += std::string("*") + static_cast<char>(name - 1) + " ,";
    }
    laughs += "]\n";
  }
  CHECK_THROWS_WITH(load_text(laughs), has("limit of 20000 values"));
}

TEST_CASE("agent files and flags choose the agent") {
  const auto agent_of = [](const AgentChoice& choice) {
    return make_agent(choose_agent(choice), ".");
  };
  CHECK(agent_of({})->name() == "knob search");
  for (const char* file : {"anthropic", "openai", "relay"}) {
    CHECK(agent_of({file, "m", {}})->name() == "m");
  }
  CHECK(choose_executor("ssh_example.yaml").hosts.size() == 2);
  CHECK(choose_executor("slurm_example.yaml").options.at(1) == "--gres=gpu:h100:1");
  CHECK(agent_of({"search", {}, {}})->name() == "knob search");
  CHECK(agent_of({"openai_compatible.yaml", "other", {}})->name() == "other");
  CHECK_THROWS_WITH(agent_of({{}, "model", {}}), has("go together"));
  CHECK_THROWS_WITH(agent_of({{}, "model", agent::Endpoint{"file:///etc"}}),
                    has("no HTTP address"));
  CHECK_THROWS_WITH(agent_of({"search", "model", {}}), has("a search uses no model"));
  const Sandbox sandbox;
  CHECK_THROWS_WITH(agent_of({sandbox.write("a.yaml", "kind: chat\nmodle: x\n"), {}, {}}),
                    has("a.yaml:2: unknown key 'modle'"));
}

TEST_CASE("a winner's file carries its knobs, and flags override them") {
  const TaskFile task = load_task("saxpy");
  const Sandbox sandbox;
  const Path file =
      sandbox.write("best.cu", kernel_file_text({"code", {{"ITEMS", 4}, {"THREADS", 128}}}));
  CHECK(agent::describe(read_kernel_file(file, task, {}).knobs) == "ITEMS=4 THREADS=128");
  CHECK(agent::describe(read_kernel_file(file, task, {"ITEMS=8"}).knobs) == "ITEMS=8 THREADS=128");
  for (const char* wrong : {"", "ITEMS", "ITEMS=", "ITEMS=2x", "ITEMS=3", "ITEM=2"}) {
    CHECK_THROWS_AS(read_kernel_file(file, task, {wrong}), InputError);
  }
}

TEST_CASE("the newest cuDNN wins, by number and not by place") {
  const Sandbox sandbox;
  const auto plant = [&](const Path& libraries, const Path& headers, const std::string& minor) {
    sandbox.write(libraries / "libcudnn.so.9", "");
    sandbox.write(headers / "cudnn_version.h", "#define CUDNN_MAJOR 9\n#define CUDNN_MINOR " +
                                                   minor + "\n#define CUDNN_PATCHLEVEL 1\n");
    return sandbox / libraries;
  };
  const Path system = plant("usr/lib/x86_64-linux-gnu", "usr/include/x86_64-linux-gnu", "8");
  const Path wheel = plant("site/nvidia/cudnn/lib", "site/nvidia/cudnn/include", "19");
  CHECK(newest_cudnn({system}).value_or(Cudnn()).version_text() == "9.8.1");
  CHECK(newest_cudnn({system, wheel}).value_or(Cudnn()).library_folder == wheel);
  CHECK(newest_cudnn({wheel, system}).value_or(Cudnn()).library_folder == wheel);
  CHECK_FALSE(newest_cudnn({sandbox / "nowhere"}));
}

}  // namespace
}  // namespace tuner::test
