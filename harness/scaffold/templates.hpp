// Writes folders of files, from the shipped templates/ and from text.
#pragma once

#include <map>
#include <string>

#include "platform/files.hpp"

namespace tuner::harness {

using Fields = std::map<std::string, std::string>;

/// `name` lies in templates/. Each @field@ in it is replaced; what a value holds stays as it is.
std::string fill_template(const Path& name, const Fields& fields);

/// Contents by relative path.
using FileSet = std::map<std::string, std::string>;

/// Throws InputError, and writes nothing, if any of them is there already. Only the owner can
/// enter `private_part`, a folder inside.
void write_new_files(const Path& folder, const FileSet& files, const Path& private_part = {});

}  // namespace tuner::harness
