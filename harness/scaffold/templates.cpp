#include "harness/scaffold/templates.hpp"

#include <fmt/core.h>

#include "harness/machine/installation.hpp"
#include "platform/errors.hpp"
#include "platform/text.hpp"

namespace tuner::harness {

std::string fill_template(const Path& name, const Fields& fields) {
  const std::string text = read_file(installation::shared("templates") / name);
  std::string filled;
  for (bool is_field = false; const std::string_view part : split(text, "@")) {
    filled += is_field ? fields.at(std::string(part)) : part;
    is_field = !is_field;
  }
  return filled;
}

void write_new_files(const Path& folder, const FileSet& files, const Path& private_part) {
  std::error_code problem;
  for (const auto& [name, contents] : files) {
    if (exists(symlink_status(folder / name, problem))) {
      throw InputError(fmt::format("{} is there already; choose another folder with -o",
                                   (folder / name).string()));
    }
  }
  for (const auto& [name, contents] : files) {
    create_directories((folder / name).parent_path(), problem);
    if (problem) throw InputError(fmt::format("{}: {}", folder.string(), problem.message()));
    if (!private_part.empty() && Path(name).parent_path() == private_part) {
      permissions(folder / private_part, std::filesystem::perms::owner_all);
    }
    write_file(folder / name, contents);
  }
}

}  // namespace tuner::harness
