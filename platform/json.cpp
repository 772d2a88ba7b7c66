#include "platform/json.hpp"

namespace tuner {

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json parse_json(const std::string& text, int deepest) {
  return Json::parse(text, [=](int depth, Json::parse_event_t, Json&) { return depth <= deepest; });
}

Json parse_json(const std::string& text) { return Json::parse(text); }

void require_version(const Json& document, const std::string& format, int newest) {
  const int version = document.at("version");
  if (version < 1 || version > newest) {
    throw InputError("this " + format + " has format version " + std::to_string(version) +
                     ", and this tuner reads up to " + std::to_string(newest) + "; upgrade tuner");
  }
}

}  // namespace tuner
