#include "platform/storage/outputs.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "platform/errors.hpp"
#include "platform/hash.hpp"
#include "platform/scope_exit.hpp"
#include "platform/text.hpp"

namespace tuner {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t checksum_digits = 64;
/// A line for each write: the checksum, the output's name and the file's name.
constexpr const char* list_name = ".outputs";
constexpr std::uintmax_t largest_listed_bytes = std::uintmax_t{1} << 30;

[[noreturn]] void refuse_access(const Path& path) {
  throw InputError(fmt::format("{} cannot be written: {}", path.string(),
                               std::generic_category().message(errno)));
}

/// A dangling symbolic link counts as taken.
bool is_taken(const Path& path) {
  std::error_code unreadable;
  return exists(symlink_status(path, unreadable));
}

bool is_plain_file(const Path& path) {
  std::error_code unreadable;
  return is_regular_file(symlink_status(path, unreadable)) &&
         file_size(path) <= largest_listed_bytes;
}

/// Checks the trailer before reading the whole file, since an unrelated file can have any size.
bool has_checksum(const Path& path, const OutputKind& kind) {
  const std::size_t size = file_size(path);
  std::string end(kind.before_checksum.size() + checksum_digits + kind.after_checksum.size(), ' ');
  if (size < end.size()) return false;
  std::ifstream file(path, std::ios::binary);
  file.seekg(-std::ssize(end), std::ios::end).read(end.data(), std::ssize(end));
  if (!end.starts_with(kind.before_checksum) || !end.ends_with(kind.after_checksum)) return false;
  const Bytes whole = read_file(path, size);
  return sha256(std::string_view(whole).substr(0, size - end.size())) ==
         end.substr(kind.before_checksum.size(), checksum_digits);
}

void write_in_place(const Path& path, std::string_view contents) {
  // Without O_NONBLOCK, opening a pipe that nobody reads would wait for ever.
  const int descriptor =
      open(path.c_str(), O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  if (descriptor < 0) refuse_access(path);
  const ScopeExit closer([&] { close(descriptor); });
  fcntl(descriptor, F_SETFL, O_APPEND);
  while (!contents.empty()) {
    const ssize_t written = ::write(descriptor, contents.data(), contents.size());
    if (written < 0) {
      throw fs::filesystem_error("cannot write", path, {errno, std::generic_category()});
    }
    contents.remove_prefix(static_cast<std::size_t>(written));
  }
}

Path numbered(const Path& name, int number) {
  if (number == 1) return name;
  return fmt::format("{}-{}{}", name.stem().string(), number, name.extension().string());
}

std::string read_list(const Path& folder) {
  return is_taken(folder / list_name) ? read_file(folder / list_name) : "";
}

std::string list_line(std::string_view contents, const Path& name, const Path& file) {
  return fmt::format("{} {} {}\n", sha256(contents), name.string(), file.string());
}

}  // namespace

OutputFile::OutputFile(Path path, OutputKind kind) : path_(std::move(path)), kind_(kind) {
  require_replaceable();
}

void OutputFile::require_replaceable() const {
  if (path_.empty()) throw InputError("the name of the file to write is empty");
  if (!is_taken(path_)) {
    if (access((absolute(path_).parent_path() / ".").c_str(), W_OK) != 0) refuse_access(path_);
    return;
  }
  std::error_code unreadable;
  const fs::file_status target = status(path_, unreadable);
  const bool loses_nothing =
      is_fifo(target) || is_character_file(target) ||
      (is_regular_file(target) && (fs::is_empty(path_) || has_checksum(path_, kind_)));
  if (!loses_nothing) {
    throw InputError(fmt::format(
        "{} exists, and is not {} as tuner wrote it. It may hold recorded data or your own work: "
        "name another file, or remove it first",
        path_.string(), kind_.name));
  }
  if (access(path_.c_str(), W_OK) != 0) refuse_access(path_);
}

void OutputFile::write(std::string body) const {
  require_replaceable();
  body += fmt::format("{}{}{}", kind_.before_checksum, sha256(body), kind_.after_checksum);
  if (!is_taken(path_)) {
    write_file(path_, body);
  } else if (is_regular_file(path_) && !fs::is_empty(path_)) {
    const fs::perms earlier = status(path_).permissions();
    write_file(canonical(path_), body);
    permissions(path_, earlier);
  } else {
    write_in_place(path_, body);
  }
}

void require_free(const Path& folder, const std::vector<std::string>& names) {
  if (folder.empty()) throw InputError("the name of the folder to write is empty");
  for (const std::string& name : names) {
    if (!is_taken(folder / name)) continue;
    throw InputError(
        fmt::format("{} exists, and would be lost; move it, or choose another folder with --out",
                    (folder / name).string()));
  }
  Path nearest = absolute(folder);
  while (!is_taken(nearest)) nearest = nearest.parent_path();
  if (access((nearest / ".").c_str(), W_OK) != 0) {
    throw InputError(fmt::format("{}: {}; choose another folder with --out", folder.string(),
                                 std::generic_category().message(errno)));
  }
}

Path OutputFolder::write(const Path& name, std::string_view contents,
                         const Recogniser& is_output) const {
  const std::string list = read_list(folder_);
  const auto is_replaceable = [&](const Path& file) {
    if (!is_taken(folder_ / file)) return true;
    if (!is_plain_file(folder_ / file)) return false;
    const Bytes found = read_file(folder_ / file);
    return found == contents || list.find(list_line(found, name, file)) != std::string::npos ||
           (is_output && is_output(found));
  };
  Path file = name;
  for (int number = 2; !is_replaceable(file); ++number) file = numbered(name, number);
  // The list is written first, or a kill in between would leave an output that looks edited.
  write_file(folder_ / list_name, list + list_line(contents, name, file));
  write_file(folder_ / file, contents);
  return folder_ / file;
}

Path OutputFolder::write_report(const Path& name, std::string_view contents) const {
  const Path file = folder_ / name;
  const bool is_listed =
      read_list(folder_).find(fmt::format(" {} ", name.string())) != std::string::npos;
  if (!is_listed && is_plain_file(file)) {
    const Bytes found = read_file(file);
    if (found != contents && found.starts_with(contents.substr(0, contents.find('\n') + 1))) {
      const Path earlier = name.stem().concat("-earlier").concat(name.extension().string());
      int number = 1;
      while (is_taken(folder_ / numbered(earlier, number))) ++number;
      rename(file, folder_ / numbered(earlier, number));
    }
  }
  return write(name, contents);
}

Path OutputFolder::find(const Path& name) const {
  const std::string list = read_list(folder_);
  Path file = name;
  for (const std::string_view line : split_lines(list)) {
    const std::vector<std::string_view> words = split(line, " ");
    if (words.size() == 3 && words[1] == name) file = Path(words[2]).filename();
  }
  return folder_ / file;
}

void OutputFolder::withdraw(const Path& name) const {
  const Path file = find(name);
  if (!is_plain_file(file)) return;
  const std::string line = list_line(read_file(file), name, file.filename());
  if (read_list(folder_).find(line) != std::string::npos) remove(file);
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

}  // namespace tuner
