#include "tracer/trace/trace_folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <fstream>
#include <sstream>
#include <utility>

#include "platform/compression.hpp"
#include "platform/files.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"
#include "tracer/trace/trace_file.hpp"

namespace tuner::tracer {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RefusedKernel, name, reason)
TUNER_VERSIONED_JSON(TraceIndex, "folder of traces", 1, command, started, gpu, driver, toolkit,
                     files, refused, notices, program_ending)

namespace {

constexpr const char* index_name = "traces.json";

TraceIndex read_index(const Path& file) {
  const std::string text = read_text_file(file, std::size_t{1} << 28);
  try {
    return parse_json(text, 4).get<TraceIndex>();
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("{} is damaged: {}", file.string(), clip(error.what(), 200)));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file.string(), error.what()));
  }
}

ReadTrace read_trace_file(const Path& file) {
  if (file.extension() == ".zst") {
    std::istringstream lines(decompress(read_file(file)));
    return read_trace(lines);
  }
  std::error_code unreadable;
  std::ifstream lines;
  if (is_regular_file(file, unreadable)) lines.open(file, std::ios::binary);
  if (!lines.is_open()) throw InputError("it is missing, or cannot be read");
  return read_trace(lines);
}

bool is_trace_file(const Path& path) {
  std::error_code unreadable;
  const std::string ending = path.extension();
  return is_regular_file(path, unreadable) &&
         (ending == ".jsonl" || ending == ".json" || ending == ".zst");
}

}  // namespace

bool TraceFolder::holds_traces(const Path& path) {
  std::error_code unreadable;
  return is_trace_file(path) || exists(path / index_name, unreadable);
}

TracedProgram TraceFolder::load(const Path& path) {
  const Path folder = is_trace_file(path) ? path.parent_path() : path;
  TracedProgram program;
  if (holds_traces(folder / ".")) program.index = read_index(folder / index_name);
  if (is_trace_file(path) && path.filename() != index_name) program.index.files = {path.filename()};
  for (const std::string& name : std::exchange(program.index.files, {})) {
    const Path file = folder / Path(name).filename();
    try {
      auto [trace, warning] = read_trace_file(file);
      if (trace.gpu.empty()) trace.gpu = program.index.gpu;
      program.traces.push_back(std::move(trace));
      program.index.files.push_back(name);
      if (!warning.empty()) {
        program.warnings.push_back(fmt::format("{}: {}", file.string(), warning));
      }
    } catch (const InputError& error) {
      program.warnings.push_back(fmt::format("{}: {}", file.string(), error.what()));
    }
  }
  if (program.traces.empty() && !program.warnings.empty()) {
    throw InputError(program.warnings.front());
  }
  return program;
}

TraceFolder::TraceFolder(Path folder) : folder_(std::move(folder)) {
  claim_folder(folder_, index_name, "traces");
}

void TraceFolder::save_index(const TraceIndex& index) const {
  write_file(folder_ / index_name, dump(index, 2) + '\n');
}

void TraceFolder::save_trace(const TracedProgram& program, std::size_t number) const {
  write_file(folder_ / program.index.files.at(number), write_trace(program.traces.at(number)));
}

std::string TraceFolder::claim_file(std::size_t number, const Trace& trace) const {
  std::string name = trace.kernel.substr(0, 60);
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  const std::string stem = fmt::format("{:03}-{}", number + 1, name);
  std::string file = stem + ".jsonl";
  for (int copy = 2; !make_new_file(folder_ / file); ++copy) {
    file = fmt::format("{}-{}.jsonl", stem, copy);
  }
  return file;
}

void TraceFolder::save(TracedProgram program) const {
  program.index.files.clear();
  for (std::size_t number = 0; number < program.traces.size(); ++number) {
    program.index.files.push_back(claim_file(number, program.traces[number]));
    save_trace(program, number);
  }
  save_index(program.index);
}

}  // namespace tuner::tracer
