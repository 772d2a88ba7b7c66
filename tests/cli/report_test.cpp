// `tuner report` and `tuner diff`, on traces that were recorded on a GPU.
#include <cmath>
#include <map>

#include "platform/installation.hpp"
#include "platform/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/made_up_records.hpp"
#include "tests/support/sandbox.hpp"
#include "tracer/trace/trace_folder.hpp"

namespace tuner::test {
namespace {

using installation::shared;

const char* const hostile = R"(</script><img src=x onerror="document.title='owned'">{data}"\)"
                            "\x1b[2J\xff";

Path ours() { return shared("results/traces/flash_attention"); }
Path cudnn() { return shared("results/traces/cudnn_attention"); }

/// Our recorded attention, with the same hostile text in every place that takes text.
void write_hostile_trace(const Path& folder) {
  tracer::TracedProgram program = tracer::TraceFolder::load(ours());
  tracer::Trace& trace = program.traces.at(0);
  trace.kernel = trace.label = program.index.gpu = hostile;
  for (tracer::RoleTimes& role : trace.roles) {
    for (tracer::PhaseTimes& phase : role.phases) phase.name = phase.facts.source = hostile;
  }
  tracer::Listing listing = trace.listing.value_or(tracer::Listing());
  std::ranges::fill(listing.instructions, hostile);
  std::ranges::fill(listing.source.lines, tracer::SourceText{hostile, 1, hostile});
  trace.listing = listing;
  program.index.files.clear();
  tracer::TraceFolder(folder).save(program);
}

/// Runs the script's body in the page, and returns what it returns.
Json in_browser(const Sandbox& sandbox, const std::string& script) {
  skip_without("chromium");
  const Path page = sandbox.write("test.html", read_file(sandbox / "page.html") + R"(<script>
    const all = (selector) => [...document.querySelectorAll(selector)];
    let result;
    try { result = (() => {)" + script + R"(})(); } catch (error) { result = String(error); }
    document.documentElement.textContent = `RESULT${encodeURIComponent(JSON.stringify(result)).replace(/%(..)/g,
      (code, digits) => /3C|3E|26/.test(digits) || digits > "7F" ? "?" : decodeURIComponent(code))}RESULT`;
    </script>)");
  const Completion browser =
      run({.program = find_on_path("chromium").value_or(""),
           .arguments = {"--headless", "--no-sandbox", "--window-size=1400,1000",
                         "--host-resolver-rules=MAP * ~NOTFOUND",
                         "--user-data-dir=" + (sandbox / "profile").string(), "--dump-dom",
                         "file://" + page.string()},
           .deadline = std::chrono::minutes(3)});
  const std::vector<std::string_view> parts = split(browser.out, "RESULT");
  INFO(browser.err);
  REQUIRE(parts.size() == 3);
  return Json::parse(parts[1]);
}

TEST_CASE("each planted bottleneck is the top finding, at about the gain of its repair") {
  const std::string cause =
      GENERATE("few_stages", "late_release", "tail_wave", "last_wait", "softmax", "imbalance");
  INFO(cause);
  const Path folder = shared("test-planted");
  const Sandbox sandbox;
  const Json top = sandbox.tuner_json({"report", folder / (cause + "-planted.jsonl.zst")})["traces"]
                       .at(0)["findings"]
                       .at(0);
  const Json difference = sandbox.tuner_json(
      {"diff", folder / (cause + "-planted.jsonl.zst"), folder / (cause + "-repaired.jsonl.zst")});
  CHECK(top["cause"] == cause);
  const double gain = difference["difference_microseconds"];
  CHECK(top["gain_microseconds"] > gain / 2);
  CHECK(top["gain_microseconds"] < gain * 2);
  const std::map<std::string, std::string> gaps{
      {"tail_wave", "idle at the end"}, {"imbalance", "idle at the end"}, {"softmax", "softmax"}};
  CHECK_THAT(difference["gaps"].at(0)["name"].get<std::string>(),
             has(gaps.contains(cause) ? gaps.at(cause) : "wait data"));
}

TEST_CASE("the recorded traces are explained in 8,000 characters") {
  const Path folder = GENERATE(ours(), cudnn());
  const Sandbox sandbox;
  const Json trace = sandbox.tuner_json({"report", folder})["traces"].at(0);
  CHECK(trace["records"] > 100000);
  CHECK(trace["lost_records"] == 0);
  CHECK(trace["overhead_percent"].is_number());
  CHECK(trace["roles"].at(0)["phases"].size() >= 8);
  CHECK(trace["tensor"]["flops"] == 4.0 * 4 * 16 * 4096 * 4096 * 128);
  CHECK(trace["findings"].at(0)["cause"] == "softmax");
  const std::string text = sandbox.tuner({"report", folder}).out;
  CHECK(text.size() <= 8000);
  CHECK_THAT(text, has("Recorded") && has("NVIDIA H") && has("wait mma-ss") &&
                       has("steady state") && has("it is ahead, not slow") &&
                       has("tensor core |") && has("Trust: overhead +"));
}

TEST_CASE("the gaps to cuDNN come largest first, and add up to the measured difference") {
  const Sandbox sandbox;
  const Json difference = sandbox.tuner_json({"diff", ours(), cudnn()});
  const auto time = [&](const Path& folder) {
    return sandbox.tuner_json({"report", folder})["traces"][0]["microseconds"].get<double>();
  };
  std::vector<double> gaps;
  double sum = difference["remainder_microseconds"];
  CHECK(std::abs(sum) < 0.005 * time(ours()));
  for (const Json& gap : difference["gaps"]) sum += gaps.emplace_back(gap["microseconds"]);
  CHECK(std::ranges::is_sorted(gaps, std::greater()));
  CHECK(sum == Approx(time(ours()) - time(cudnn())));
  CHECK_THAT(sandbox.tuner({"diff", ours(), cudnn()}).out,
             has("us more than B") && has("remainder"));
}

TEST_CASE("filters go deeper, and say what there is to choose from") {
  const Sandbox sandbox;
  CHECK_THAT(sandbox.tuner({"report", ours(), "--role", "consumer", "--phase", "SoftMax"}).out,
             has("MUFU.EX2") && has("// seed.cu:") && has("stalls: ") && !has("issue loads"));
  const Json producer =
      sandbox.tuner_json({"report", ours(), "--role", "producer"})["traces"][0]["roles"];
  REQUIRE(producer.size() == 1);
  CHECK(producer[0]["name"] == "producer");
  const Json steps =
      sandbox.tuner_json({"report", ours(), "--block", "0", "--from", "10", "--to", "11.5",
                          "--phase", "softmax"})["traces"][0]["selection"]["earliest"];
  CHECK(steps.size() >= 4);
  for (const Json& step : steps) {
    CHECK(step["block"] == 0);
    CHECK(step["phase"]["name"] == "softmax");
    CHECK(step["start_microseconds"].get<double>() == Approx(10.25).margin(1.25));
  }
  const std::vector<std::pair<std::vector<std::string>, std::string>> mistakes{
      {{"--phase", "sofmax"}, "did you mean softmax"}, {{"--role", "worker"}, "consumer, producer"},
      {{"--block", "999999"}, "--keep-all"},           {{"--from", "5", "--to", "2"}, "before"},
      {{"--from", "nan"}, "must lie between"},         {{"--kernel", "gemm"}, "attention_full"},
      {{"--html", "no/such/folder"}, "No such file"}};
  for (auto [words, cause] : mistakes) {
    words.insert(words.begin(), {"report", ours()});
    CHECK_THAT(sandbox.tuner_json(words, 2)["error"].get<std::string>(), has(cause));
  }
}

TEST_CASE("a damaged folder gives what is whole with a warning, or a clear error") {
  const Sandbox sandbox;
  tracer::TracedProgram program;
  program.traces.assign(3, summarise(std::vector(4, ring_of(consumer_tag, 5, 0)), 4));
  tracer::TraceFolder(sandbox / "out").save(program);
  resize_file(sandbox / "out/001-.jsonl", file_size(sandbox / "out/001-.jsonl") - 10);
  resize_file(sandbox / "out/002-.jsonl", 100);
  remove(sandbox / "out/003-.jsonl");
  const Completion report = sandbox.tuner({"report", "out"});
  CHECK(report.succeeded());
  CHECK_THAT(report.err, has("1 of its 4 kept warps") && has("002-.jsonl: its first line") &&
                             has("003-.jsonl: it is missing"));
  CHECK_THAT(sandbox.tuner_json({"report", "out/002-.jsonl"}, 2)["error"].get<std::string>(),
             has("cut or damaged"));
  CHECK_THAT(sandbox.tuner_json({"diff", "out", "absent"}, 2)["error"].get<std::string>(),
             has("absent: there is no such file"));
  CHECK_THAT(sandbox.tuner_json({"diff", "out", "."}, 2)["error"].get<std::string>(),
             has("neither a trace"));
  CHECK_THAT(sandbox.tuner_json({"report", "out", "--html", "out/001-.jsonl"}, 2)["error"]
                 .get<std::string>(),
             has("recorded data"));
}

TEST_CASE("Perfetto's slices nest, in whole nanoseconds, and names stay text") {
  const Sandbox sandbox;
  write_hostile_trace(sandbox / "hostile");
  const Completion diff = sandbox.tuner({"diff", "hostile", cudnn(), "--perfetto", "slices.json"});
  CHECK_THAT(diff.out, has("</script>") && !has("\x1b"));
  const Json events = Json::parse(read_file(sandbox / "slices.json"))["traceEvents"];
  const auto ns = [](const Json& microseconds) {
    return std::llround(1000 * microseconds.get<double>());
  };
  std::map<std::pair<int, int>, std::vector<std::pair<std::int64_t, std::int64_t>>> open;
  std::size_t deepest = 0;
  std::size_t crossing = 0;
  for (const Json& event : events) {
    if (event["ph"] != "X") continue;
    const std::int64_t start = ns(event["ts"]);
    const std::int64_t end = start + ns(event["dur"]);
    auto& parents = open[{event["pid"], event["tid"]}];
    while (!parents.empty() && parents.back().second <= start) parents.pop_back();
    if (!parents.empty() && (start < parents.back().first || end > parents.back().second)) {
      ++crossing;
    }
    parents.emplace_back(start, end);
    deepest = std::max(deepest, parents.size());
  }
  CHECK(events.size() > 100000);
  CHECK(crossing == 0);
  CHECK(deepest == 3);
  CHECK(open.begin()->first.first == 1);
}

TEST_CASE("the page draws two kernels, zooms, opens SMs, and shows a phase's code") {
  const Sandbox sandbox;
  sandbox.tuner_json({"diff", ours(), cudnn(), "--html", "page.html"});
  const Json seen = in_browser(sandbox, R"(
    const [left, right] = views.map((view) => view.timeline);
    const fire = (Kind, type, row, time, more) => {
      const box = left.canvas.getBoundingClientRect();
      left.canvas.dispatchEvent(new Kind(type, { clientX: box.left + LABEL_WIDTH + (time - left.start) / left.nsPerPixel,
                                                 clientY: box.top + row.top + 5, ...more }));
    };
    const row = left.rows.find((each) => each.label.includes("consumer"));
    const at = row.subjects.findIndex((phase, at) => phase.name == "wait mma-ss" && row.starts[at] > left.start);
    const time = (row.starts[at] + row.ends[at]) / 2, span = left.span;
    fire(WheelEvent, "wheel", row, time, { deltaY: -300 * Math.LN2 });
    left.draw();
    const pixel = left.canvas.getContext("2d").getImageData(LABEL_WIDTH + (time - left.start) / left.nsPerPixel, row.top + 1, 1, 1);
    const before = all(".detail")[0].textContent;
    fire(MouseEvent, "click", row, time);
    fire(PointerEvent, "pointermove", row, time);
    const rows = left.rows.length;
    fire(MouseEvent, "click", left.rows[0], time);
    return { zoom: [span / left.span, span / right.span], colour: [...pixel.data], before, after: all(".detail")[0].textContent,
             tip: left.tip.textContent, closed: rows - left.rows.length, gaps: all(".gaps tr").length,
             distributions: all(".phases canvas").length, fetched: performance.getEntriesByType("resource").length };)");
  INFO(clip(seen.dump(), 500));
  CHECK(seen["zoom"][0].get<double>() == Approx(2));
  CHECK(seen["zoom"][1].get<double>() == Approx(2));
  CHECK(seen["colour"] == Json{0x93, 0xc5, 0xfd, 0xff});
  CHECK_THAT(seen["before"].get<std::string>(), has("MUFU.EX2") && has("ex2.approx"));
  CHECK_THAT(seen["after"].get<std::string>(), has("wait mma-ss at 0x") && has("WARPGROUP.DEPBAR"));
  CHECK_THAT(seen["tip"].get<std::string>(), has("wait mma-ss") && has("warp 4"));
  CHECK(seen["closed"] >= 13);
  CHECK(seen["gaps"] >= 6);
  CHECK(seen["distributions"] >= 20);
  CHECK(seen["fetched"] == 0);
}

TEST_CASE("names and source stay text in the page") {
  const Sandbox sandbox;
  write_hostile_trace(sandbox / "hostile");
  sandbox.tuner_json({"report", "hostile", "--html", "page.html"});
  const Json seen = in_browser(sandbox, R"(
    return [all("img").length, ...["h2", ".sass", ".source", ".phases", ".finding"].map((part) => all(part)[0].textContent.includes("<img src=x"))];)");
  CHECK(seen == Json{0, true, true, true, true, true});
}

TEST_CASE("a campaign's page sets its winner beside the reference") {
  const Sandbox sandbox;
  sandbox.tuner_json({"report", shared("results/flash_attention"), "--html", "page.html"});
  CHECK_THAT(in_browser(sandbox, R"(return views.map((view) => view.trace.name).join();)")
                 .get<std::string>(),
             has("best,cuDNN"));
}

}  // namespace
}  // namespace tuner::test
