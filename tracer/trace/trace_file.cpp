#include "tracer/trace/trace_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <future>

#include "platform/json.hpp"
#include "platform/text.hpp"

namespace tuner::tracer {
namespace {

constexpr int deepest_nesting = 16;
constexpr std::size_t batch_bytes = 4U << 20;

/// Parses a list of numbers and empties it in `line`, if it is formatted as we write it. Such lists
/// are nearly all of a file, and the JSON parser is five times slower on them.
template <class Number>
std::optional<std::vector<Number>> take_numbers(std::string& line, std::string_view opening) {
  const std::size_t key = line.find(opening);
  const std::size_t end = line.find(']', key);
  if (end == std::string::npos) return std::nullopt;
  const std::size_t start = key + opening.size();
  const std::string_view list = std::string_view(line).substr(start, end - start);
  std::vector<Number> numbers(static_cast<std::size_t>(std::ranges::count(list, ',')) + 1);
  const char* next = list.data();
  for (Number& number : numbers) {
    const auto [after, error] = std::from_chars(next, &line[end], number);
    if (error != std::errc() || (*after != ',' && *after != ']')) return std::nullopt;
    next = after + 1;
  }
  line.erase(start, list.size());
  return numbers;
}

/// Skips lines that are truncated or damaged.
std::vector<WarpTimes> read_warps(const Trace& trace, std::vector<std::string> lines) {
  std::vector<WarpTimes> warps;
  for (std::string& line : lines) {
    auto phases = take_numbers<std::int32_t>(line, R"("phases":[)");
    auto cycles = take_numbers<std::uint32_t>(line, R"("cycles":[)");
    try {
      // No depth limit is needed: neither the parser nor the conversion to a warp recurses.
      auto warp = parse_json(line).get<WarpTimes>();
      if (phases) warp.phases = *std::move(phases);
      if (cycles) warp.cycles = *std::move(cycles);
      check_warp(trace, warp);
      warps.push_back(std::move(warp));
    } catch (const Json::exception&) {
      continue;
    } catch (const InputError&) {
      continue;
    }
  }
  return warps;
}

std::vector<std::string> next_batch(std::istream& lines) {
  std::vector<std::string> batch;
  std::string line;
  for (std::size_t bytes = 0; bytes < batch_bytes && std::getline(lines, line);
       bytes += line.size() + 1) {
    batch.push_back(line);
  }
  return batch;
}

}  // namespace

std::string write_trace(const Trace& trace) {
  Json head = head_document(trace);
  head["warp_lines"] = trace.warps.size();
  std::string text = dump(head) + '\n';
  for (const WarpTimes& warp : trace.warps) text += dump(warp) + '\n';
  return text;
}

ReadTrace read_trace(std::istream& lines) {
  ReadTrace read;
  Trace& trace = read.trace;
  std::size_t promised = 0;
  try {
    std::string line;
    // A file that is not a trace could go on for gigabytes without a newline.
    if ((lines >> std::ws).peek() == '{') std::getline(lines, line);
    if (!json_nests_within(line, deepest_nesting)) {
      throw InputError("its first line is damaged: it nests too deeply");
    }
    const Json head = parse_json(line);
    head.get_to(trace);
    promised = trace.warps.size() + head.value("warp_lines", std::size_t{0});
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("its first line is cut or damaged: {}", clip(error.what(), 200)));
  }
  while (lines) {
    auto first = std::async(std::launch::async, read_warps, std::cref(trace), next_batch(lines));
    std::vector<WarpTimes> second = read_warps(trace, next_batch(lines));
    std::ranges::move(first.get(), std::back_inserter(trace.warps));
    std::ranges::move(second, std::back_inserter(trace.warps));
  }
  if (trace.warps.size() < promised) {
    read.warning = fmt::format(
        "it is cut or damaged: {} of its {} kept warps are left out. Its totals are whole",
        promised - trace.warps.size(), promised);
  }
  return read;
}

}  // namespace tuner::tracer
