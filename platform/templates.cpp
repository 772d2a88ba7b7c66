#include "platform/templates.hpp"

#include "platform/installation.hpp"

namespace tuner {
namespace {

template <class Fill>
std::string replace_fields(const std::string& text, Fill fill) {
  std::string filled;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t end = text[at] == '{'
                                ? text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at + 1)
                                : std::string::npos;
    if (end == std::string::npos || end < at + 4 || text[end] != '}') {
      filled += text[at];
      continue;
    }
    filled += fill(text.substr(at + 1, end - at - 1));
    at = end;
  }
  return filled;
}

}  // namespace

std::string fill_fields(const std::string& text, const Fields& fields) {
  return replace_fields(text, [&](const std::string& name) { return fields.at(name); });
}

std::vector<std::string> field_names(const std::string& text) {
  std::vector<std::string> names;
  replace_fields(text, [&](const std::string& name) { return names.emplace_back(name); });
  return names;
}

std::string fill_template(const Path& name, const Fields& fields) {
  return fill_fields(read_file(installation::shared("templates") / name), fields);
}

}  // namespace tuner
