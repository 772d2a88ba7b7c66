#include "harness/task/kernel_file.hpp"

#include <fmt/core.h>

#include <charconv>
#include <sstream>

#include "harness/task/bundle.hpp"
#include "platform/errors.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

constexpr std::string_view cuda_knob_line = "// tuner knobs:";
constexpr std::string_view python_knob_line = "# tuner knobs:";

void apply(const std::string& setting, const TaskFile& task, agent::Candidate& candidate,
           const std::string& origin) {
  const std::size_t equals = std::min(setting.find('='), setting.size() - 1);
  const char* end = setting.data() + setting.size();
  std::int64_t value = 0;
  const auto parsed =
      std::from_chars(setting.data() + std::min(equals + 1, setting.size()), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end || setting.find('=') == std::string::npos) {
    throw InputError(fmt::format("{}: '{}' should read like NAME=128", origin, clip(setting, 60)));
  }
  if (const auto problem = set_knob(candidate, task.knobs, setting.substr(0, equals), value)) {
    throw InputError(fmt::format("{}: {}", origin, *problem));
  }
}

}  // namespace

bool is_python(const std::string& source) { return language_of_file(source) == Language::python; }

std::string kernel_file_text(const agent::Candidate& candidate) {
  return fmt::format("{} {}\n{}", is_python(candidate.source) ? python_knob_line : cuda_knob_line,
                     agent::describe(candidate.knobs), candidate.source);
}

std::string winner_file_name(bool is_command_task, const std::string& source) {
  if (is_command_task) return "best.patch";
  return is_python(source) ? python_winner_file : cuda_winner_file;
}

std::string winner_file_text(const TaskFile& task, const agent::Candidate& candidate) {
  return task.project ? patch_of(*task.project, candidate) : kernel_file_text(candidate);
}

agent::Candidate read_kernel_file(const Path& file, const TaskFile& task,
                                  const std::vector<std::string>& settings) {
  agent::Candidate candidate{read_text_file(file, source_limit_bytes), task.seed_candidate().knobs};
  const std::string source = candidate.source;
  if (task.project && (file.extension() == ".patch" || file.extension() == ".diff")) {
    candidate.source = apply_patch(*task.project, file);
  }
  for (const std::string_view knob_line : {cuda_knob_line, python_knob_line}) {
    if (!source.starts_with(knob_line)) continue;
    std::istringstream words(source.substr(knob_line.size(), source.find('\n') - knob_line.size()));
    for (std::string word; words >> word;) apply(word, task, candidate, file.string() + ":1");
  }
  for (const std::string& setting : settings) apply(setting, task, candidate, "--knob");
  return candidate;
}

}  // namespace tuner::harness
