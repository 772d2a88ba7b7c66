#include "agent/tools/prompts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "platform/errors.hpp"
#include "platform/text.hpp"

namespace tuner::agent {
namespace {

constexpr std::size_t largest_prompt_bytes = std::size_t{1} << 20;

}  // namespace

Prompts::Prompts(const Path& shipped, const std::optional<Path>& own) {
  std::vector<std::string> names;
  for (const Path& file : std::filesystem::directory_iterator(shipped)) {
    texts_[file.stem()] = read_text_file(file, largest_prompt_bytes);
    names.push_back(file.filename());
  }
  if (!own) return;
  std::ranges::sort(names);
  std::error_code unreadable;
  for (const Path& file : std::filesystem::directory_iterator(*own, unreadable)) {
    if (file.extension() != ".md" || file.filename().string().starts_with('.')) continue;
    const auto original = texts_.find(file.stem());
    if (original == texts_.end()) {
      throw InputError(fmt::format("{}: there is no such prompt; {}", file.string(),
                                   suggest(file.filename().string(), names)));
    }
    overridden_.insert(original->first);
    const std::vector<std::string> known = field_names(original->second);
    original->second = read_text_file(file, largest_prompt_bytes);
    for (const std::string& name : field_names(original->second)) {
      if (std::ranges::count(known, name) != 0) continue;
      throw InputError(
          fmt::format("{}: there is no field {{{}}}; {}", file.string(), name,
                      known.empty() ? "in code, write it with spaces" : suggest(name, known)));
    }
  }
  if (unreadable) throw InputError(fmt::format("{}: {}", own->string(), unreadable.message()));
}

std::string Prompts::render(const std::string& name, const Fields& fields) const {
  return fill_fields(texts_.at(name), fields);
}

}  // namespace tuner::agent
