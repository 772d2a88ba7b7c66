// The one template syntax, for prompts, generated code and the HTML page. A field is three or more
// lower-case letters or underscores in braces, such as {source}. Other braces are plain text, so a
// template can hold code.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "platform/files.hpp"

namespace tuner {

using Fields = std::map<std::string, std::string>;

/// Values are inserted as they are, and are not searched for fields.
std::string fill_fields(const std::string& text, const Fields& fields);

std::vector<std::string> field_names(const std::string& text);

/// Fills the shipped file `templates/NAME`.
std::string fill_template(const Path& name, const Fields& fields);

}  // namespace tuner
