#include "harness/task/folder_contents.hpp"

#include <algorithm>
#include <array>

namespace tuner::harness {

bool is_left_out(const Path& path) {
  const std::string name = path.filename();
  return name.starts_with('.') || name == "__pycache__" ||
         std::ranges::any_of(
             std::array{"campaign.sqlite", "study.json", "pyvenv.cfg", "CMakeCache.txt"},
             [&](const char* sign) { return is_directory(path) && exists(path / sign); });
}

bool is_output(const Path& file) {
  const std::string name = file.filename();
  const auto is_our = [&](const char* stream) {
    std::error_code closed;
    return equivalent(file, stream, closed);
  };
  // `a.out` is a program, but nohup's and Slurm's `.out` files are logs.
  return name.ends_with(".log") || name.ends_with(".html") || name.ends_with(".err") ||
         name == "nohup.out" || (name.starts_with("slurm-") && name.ends_with(".out")) ||
         exists(file.parent_path() / "traces.json") || is_our("/dev/stdout") ||
         is_our("/dev/stderr");
}

}  // namespace tuner::harness
