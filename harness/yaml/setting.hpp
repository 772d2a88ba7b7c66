#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/yaml/yaml.hpp"
#include "platform/enum_names.hpp"

namespace tuner::harness {

/// A typed view of one value in a file. Each reader throws InputError with file, line and fix.
class Setting {
 public:
  /// `file` and `node` must outlive the view.
  Setting(const Path& file, const YamlNode& node, std::string name)
      : file_(&file), node_(&node), name_(std::move(name)) {}

  const std::string& key() const { return node_->key; }

  /// Returns the key, and fails unless it is valid as a macro name or a program's argument.
  const std::string& identifier() const;

  bool is_empty() const { return node_->kind == YamlNode::Kind::nothing; }
  bool is_list() const { return node_->kind == YamlNode::Kind::list; }
  bool is_map() const { return node_->kind == YamlNode::Kind::map; }

  void allow_only(const std::vector<std::string>& keys) const;

  /// A key with no value counts as absent.
  std::optional<Setting> find(const std::string& key) const;
  Setting at(const std::string& key) const;
  std::vector<Setting> entries() const;
  std::vector<Setting> items() const;
  /// Like `items`, for numbers that may have decimals. It rejects `[1,5]`, which could mean 1.5.
  std::vector<Setting> decimal_items() const;

  std::string text() const;
  std::int64_t whole_number(std::int64_t least, std::int64_t most) const;
  /// `true` is 1 and `false` is 0.
  std::int64_t whole_value() const;
  double number() const;
  double positive_number() const;
  /// Reads an amount that may reach thousands, such as dollars. `1.000` is rejected as ambiguous.
  double positive_amount() const;
  double number_from_zero() const;
  /// Accepts durations from 0 to one week.
  double seconds() const;
  /// Each value keeps the type that YAML gives it.
  std::string map_as_json() const;
  std::optional<bool> truth() const;

  /// Ignores case, and returns the choice as listed.
  std::string one_of(const std::vector<std::string>& choices) const;

  template <NamedEnum Enum>
  Enum named() const {
    const auto all = names(Enum{});
    return from_name<Enum>(one_of({all.begin(), all.end()})).value_or(Enum{});
  }

  /// Fails if the optional top-level `version` key is above `newest`.
  void require_version(int newest) const;

  [[noreturn]] void fail(const std::string& problem) const;

 private:
  [[noreturn]] void fail_expecting(const std::string& expected) const;
  void reject_point_before_thousands() const;

  const Path* file_;
  const YamlNode* node_;
  std::string name_;
};

/// Whether the text is 1 to 100 letters, digits, underscores and characters of `also_allowed`.
bool is_word(std::string_view text, std::string_view also_allowed = "");

/// Looks in the current folder, then in `shipped`; `.yaml` may be left out. After those,
/// a folder stands for its file `in_folder`, if that is given.
Path find_config_file(const std::string& name, const Path& shipped, const Path& in_folder = {});

}  // namespace tuner::harness
