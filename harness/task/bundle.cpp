#include "harness/task/bundle.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/task/kernel_file.hpp"
#include "platform/errors.hpp"
#include "platform/process/process.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

using Files = std::map<std::string, Bytes>;

constexpr std::size_t largest_patch_bytes = std::size_t{8} << 20;

std::string heading(const std::string& path) { return fmt::format("==> {} <==\n", path); }

std::string with_line_ends(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (const std::string_view line : split(text, from)) (result += line) += to;
  result.resize(result.size() - to.size());
  return result;
}

/// Whether all lines end in CRLF. Only then does a conversion to LF and back restore the file.
bool is_from_windows(const Bytes& text) {
  return text.find("\r\n") != Bytes::npos &&
         with_line_ends(with_line_ends(text, "\r\n", "\n"), "\n", "\r\n") == text;
}

Files originals(const Project& project) {
  Files files;
  for (const std::string& path : project.editable) files[path] = project.files.at(path).contents;
  return files;
}

std::string bundle(const Project& project, const Files& files) {
  std::string text;
  for (const std::string& path : project.editable) {
    if (project.editable.size() > 1) text += (text.empty() ? "" : "\n") + heading(path);
    const Bytes& contents = files.at(path);
    text += is_from_windows(contents) ? with_line_ends(contents, "\r\n", "\n") : contents;
  }
  return text;
}

void write_all(const Path& folder, const Files& files) {
  for (const auto& [path, contents] : files) {
    create_directories((folder / path).parent_path());
    write_file(folder / path, contents);
  }
}

Path require_program(const std::string& name) {
  if (auto path = find_on_path(name)) return *std::move(path);
  throw Unavailable(fmt::format("the program {} is missing; install it", name));
}

}  // namespace

std::string bundle_of(const Project& project) { return bundle(project, originals(project)); }

Files unbundle(const Project& project, const std::string& source) {
  Files files;
  std::string rest = '\n' + source;
  for (auto path = project.editable.rbegin(); path != project.editable.rend(); ++path) {
    const std::string mark = project.editable.size() > 1 ? '\n' + heading(*path) : "\n";
    const std::size_t at = rest.find(mark);
    if (at == std::string::npos) {
      throw InputError(fmt::format("the line `{}` must stay where it was", trim(mark)));
    }
    const std::string text = rest.substr(at + mark.size());
    files[*path] = is_from_windows(project.files.at(*path).contents)
                       ? with_line_ends(text, "\n", "\r\n")
                       : text;
    rest.resize(at);
  }
  if (!trim(rest).empty()) throw InputError("text before the first file's name belongs to no file");
  return files;
}

std::string patch_of(const Project& project, const agent::Candidate& candidate) {
  const TemporaryFolder folder;
  write_all(folder.path() / "a", originals(project));
  write_all(folder.path() / "b", unbundle(project, candidate.source));
  std::string patch = kernel_file_text({"", candidate.knobs});
  for (const std::string& path : project.editable) {
    patch += run({.program = require_program("diff"),
                  .arguments = {"-au", "--label=a/" + path + '\t', "--label=b/" + path + '\t',
                                "a/" + path, "b/" + path},
                  .folder = folder.path(),
                  .output_limit_bytes = largest_patch_bytes})
                 .out;
  }
  return patch;
}

std::string apply_patch(const Project& project, const Path& patch) {
  Files files = originals(project);
  if (read_file(patch, largest_patch_bytes).find("\n@@ ") == Bytes::npos) {
    return bundle(project, files);
  }
  const TemporaryFolder folder;
  write_all(folder.path(), files);
  const Completion result = run({.program = require_program("patch"),
                                 .arguments = {"-p1", "--binary", "--force"},
                                 .folder = folder.path(),
                                 .input = patch});
  if (!result.succeeded()) {
    throw InputError(fmt::format("{} does not apply to the editable files: {}", patch.string(),
                                 clip(trim(result.out + result.err), 500)));
  }
  for (auto& [path, contents] : files) contents = read_file(folder.path() / path);
  return bundle(project, files);
}

}  // namespace tuner::harness
