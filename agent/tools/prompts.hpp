#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "platform/templates.hpp"

namespace tuner::agent {

/// The prompt templates, by name.
class Prompts {
 public:
  /// A file in `own` overrides the shipped template of the same name. Throws InputError if no
  /// shipped template has that name, or if the file uses a field that the shipped template lacks.
  explicit Prompts(const Path& shipped, const std::optional<Path>& own = std::nullopt);

  /// `name` is the template's file name without `.md`.
  std::string render(const std::string& name, const Fields& fields = {}) const;

  bool is_overridden(const std::string& name) const { return overridden_.contains(name); }

 private:
  std::map<std::string, std::string> texts_;
  std::set<std::string> overridden_;
};

}  // namespace tuner::agent
