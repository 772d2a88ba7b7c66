// Stored captures, and the commands on them, as far as they go without a GPU.
#include <algorithm>
#include <bit>
#include <cstring>

#include "harness/gpus/relauncher.hpp"
#include "platform/hash.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cubins.hpp"
#include "tests/support/made_up_capture.hpp"
#include "tests/support/sandbox.hpp"
#include "tracer/session/capture_server.hpp"

namespace tuner::test {
namespace {

namespace files = std::filesystem;
namespace protocol = tracer::protocol;

struct StoredCapture : MadeUpCapture {
  std::string error(const std::vector<std::string>& arguments, int status = 2) const {
    return sandbox.tuner_json(arguments, status)["error"];
  }

  Sandbox sandbox;
  Path folder = sandbox / "launch";
};

bool is_private(const Path& path) {
  return (status(path).permissions() & ~files::perms::owner_all) == files::perms::none;
}

TEST_CASE_METHOD(StoredCapture, "a capture reads back whole, and is its owner's alone") {
  capture.constants["table"] = Bytes("\xff\0\xfe", 3);
  capture.kernel = "\x1b[2J\xff";
  capture.launch.attributes.preferred_cluster = {4, 1, 1};
  save(folder / "");
  const tracer::CaptureFolder stored(folder);
  const tracer::CapturedBuffer& buffer = stored.capture().buffers.at(0);
  CHECK(stored.capture().cubin == capture.cubin);
  CHECK(stored.capture().launch.attributes.preferred_cluster ==
        capture.launch.attributes.preferred_cluster);
  CHECK(stored.capture().constants == capture.constants);
  CHECK(stored.contents(buffer, buffer.after, {address + 4 * elements, 8}) ==
        bytes_of_values(std::vector{after[elements], after[elements + 1]}));
  CHECK(is_private(folder));
  for (const Path& file : files::directory_iterator(folder)) CHECK(is_private(file));
  CHECK(sandbox.tuner_json({"report", "launch"})["buffers"][0]["changed"] == true);
  CHECK_THAT(sandbox.tuner({"report", "launch"}).out, has("inside the guess") && !has("\x1b"));
  CHECK_THROWS_WITH(save(folder), has("is there already"));
}

TEST_CASE_METHOD(StoredCapture, "a damaged capture is refused by name") {
  save(folder);
  const std::string index = read_file(folder / "capture.json");
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {index.substr(0, 200), "is damaged"},
           {replaced(index, "256", "128"), "capture.json fails its checksum"},
           {replaced(index, R"("version": 2)", R"("version": 3)"), "upgrade tuner"}}) {
    write_file(folder / "capture.json", text);
    CHECK_THAT(error({"relaunch", "launch"}), has(message));
    CHECK_THAT(error({"trace", "-o", "traces", "launch"}), has(message));
  }
  write_file(folder / "capture.json", index);
  const Path chunk = folder / (sha256(bytes_of_values(before)) + ".chunk");
  write_file(chunk, bytes_of_values(after));
  CHECK_THAT(error({"init", "launch"}), has(".chunk fails its checksum"));
  files::remove(chunk);
  CHECK_THAT(error({"init", "launch"}), has(".chunk is missing"));
  CHECK_THAT(error({"relaunch", "."}), has("holds no capture"));

  capture.arguments.push_back({20, 8});
  save(sandbox / "senseless");
  CHECK_THAT(error({"relaunch", "senseless"}), has("outside its parameters"));
  CHECK_THROWS_WITH(harness::require_architecture(capture, "NVIDIA A100", 80),
                    has("code for sm_90") && has("sm_80 (NVIDIA A100)"));
}

TEST_CASE_METHOD(StoredCapture, "capture and relaunch say that they need a GPU") {
  skip_with_a_driver();
  save(folder);
  CHECK_THAT(error({"relaunch", "launch"}, 3), has("no NVIDIA driver"));
  CHECK_THAT(error({"diff", "launch", "launch"}, 3), has("no NVIDIA driver"));
  CHECK_THAT(error({"capture", "-o", "new", "--", "true"}, 3), has("no NVIDIA driver"));
  CHECK_THAT(error({"capture", "-o", "new", "true"}), has("-- PROGRAM"));
}

TEST_CASE_METHOD(StoredCapture, "a capture that breaks off leaves nothing, and is tried again") {
  {
    tracer::CaptureServer server(
        {tracer::KernelPattern("blend"), 0, nvdisasm(), "", "", [](const std::string&) {},
         [](const auto&) { return std::nullopt; }},
        folder);
    const auto process = [&](const tracer::Capture& offered, const std::vector<Bytes>& chunks) {
      const auto channel = Channel::connect(server.socket());
      CHECK_FALSE(protocol::ask<protocol::Decision>(*channel, protocol::Offer{"other"}).trace);
      REQUIRE(protocol::ask<protocol::Decision>(*channel, protocol::Offer{"blend"}).trace);
      protocol::send(*channel, offered);
      if (!protocol::receive(*channel)) return;
      for (const Bytes& chunk : chunks) channel->send(chunk);
      protocol::send(*channel, protocol::Offer{"blend"});
      protocol::receive(*channel);
    };
    tracer::Capture huge = capture;
    huge.buffers[0].range.bytes = std::uint64_t{1} << 56;
    process(huge, {});
    process(capture, {bytes_of_values(before)});
    CHECK_FALSE(exists(folder));
    process(capture, {bytes_of_values(before), bytes_of_values(after)});
    const tracer::CaptureOutcome outcome = server.finish();
    REQUIRE(outcome.problems.size() == 2);
    CHECK_THAT(outcome.problems[0], has("the disk of"));
    CHECK_THAT(outcome.problems[1], has("before the capture had left the GPU"));
  }
  CHECK(tracer::CaptureFolder(folder).capture().buffers.at(0).changed());
  CHECK(std::distance(files::directory_iterator(sandbox / ""), {}) == 1);
}

TEST_CASE_METHOD(StoredCapture, "init makes a task that builds of a capture") {
  save(folder);
  sandbox.write("blend.cu", shipped("test-programs/blend.cu"));
  sandbox.tuner_json({"init", "launch", "--source", "blend.cu"});
  CHECK(sandbox.tuner_json({"check", "blend_task/task.yaml", "--build"})["dtype"] == "fp32");
  CHECK_THAT(read_file(sandbox / "blend_task/task.cu"),
             has(R"(.outputs = {{"y", tuner::DataType::fp32, 3, 1024}})"));
  CHECK_THAT(read_file(sandbox / "blend_task/seed.cu"), has("Scalar{{0x00, 0x00, 0x00, 0x3f}}"));
  CHECK(read_file(sandbox / "blend_task/data/y.tensor") ==
        bytes_of_values(before).substr(4 * elements, 4 * elements));
  CHECK(is_private(sandbox / "blend_task/data"));

  sandbox.tuner_json({"init", "launch", "-o", "closed"});
  CHECK_THAT(read_file(sandbox / "closed/seed.cu"), has("candidate(float* in1, float* out2) {}"));
  files::remove_all(sandbox / "closed/data");
  CHECK_THAT(error({"check", "closed/task.yaml"}), has("no such folder"));
}

TEST_CASE_METHOD(StoredCapture, "an output that holds no reals is compared exactly") {
  std::fill_n(before.begin() + 2 * elements, elements, 0.0F);
  std::fill_n(after.begin() + 2 * elements, elements, 0.0F);
  after[2 * elements] = std::bit_cast<float>(132);
  capture.parameters += bytes_of_values(std::vector{address + 8 * elements});
  capture.arguments.push_back({24, 8});
  save(folder);
  sandbox.tuner_json({"init", "launch"});
  const std::string plugin = read_file(sandbox / "blend_task/task.cu");
  CHECK_THAT(plugin.substr(plugin.find(".outputs")), has(R"({"out3", tuner::DataType::uint8)"));
}

TEST_CASE_METHOD(StoredCapture, "a capture's task keeps how its pointers were aligned") {
  const std::uint64_t view = address + 4;
  std::memcpy(capture.parameters.data(), &view, sizeof(view));
  save(folder);
  sandbox.tuner_json({"init", "launch"});
  CHECK_THAT(read_file(sandbox / "blend_task/task.cu"),
             has(R"({"in1", tuner::DataType::fp32, 3071, 1, 4})"));
}

TEST_CASE_METHOD(StoredCapture, "init says why a capture makes no task") {
  save(folder);
  sandbox.write("other.cu", "__global__ void other(float* x) { *x = 1; }");
  CHECK_THAT(error({"init", "launch", "--source", "other.cu"}), has("captured kernel has 4"));
  CHECK_THAT(error({"init", "other.cu", "--source", "other.cu"}), has("goes with a capture"));
  after = before;
  save(sandbox / "idle");
  CHECK_THAT(error({"init", "idle"}), has("nothing to judge"));
  std::memcpy(&before[8], &address, sizeof(address));
  save(sandbox / "linked");
  CHECK_THAT(error({"init", "linked"}), has("follows pointers"));
}

}  // namespace
}  // namespace tuner::test
