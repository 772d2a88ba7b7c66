#pragma once

#include <map>
#include <optional>
#include <string>

#include "platform/templates.hpp"

namespace tuner::agent {

/// The prompt templates, by name.
class Prompts {
 public:
  /// A file in `own` takes the place of the shipped one of that name. Throws InputError for one
  /// that has no such name, or a field that the shipped one lacks.
  explicit Prompts(const Path& shipped, const std::optional<Path>& own = std::nullopt);

  /// `name` is the file's, without `.md`.
  std::string render(const std::string& name, const Fields& fields = {}) const;

 private:
  std::map<std::string, std::string> texts_;
};

}  // namespace tuner::agent
