#include "platform/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <system_error>

#include "platform/errors.hpp"

namespace tuner {

Bytes read_file(const Path& path, std::size_t limit_bytes) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    throw InputError(fmt::format("{}: is a folder, not a file", path.string()));
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw InputError(fmt::format("{}: {}", path.string(), std::generic_category().message(errno)));
  }
  Bytes contents;
  std::array<char, 65536> chunk{};
  while (file.read(chunk.data(), chunk.size()), file.gcount() > 0) {
    contents.append(chunk.data(), static_cast<std::size_t>(file.gcount()));
    if (contents.size() > limit_bytes) {
      throw InputError(
          fmt::format("{}: larger than the limit of {} KiB", path.string(), limit_bytes / 1024));
    }
  }
  return contents;
}

void write_file(const Path& path, std::string_view contents) {
  const Path partial = fmt::format("{}.partial-{}", path.string(), gettid());
  std::ofstream file(partial, std::ios::binary);
  file << contents;
  file.close();
  if (!file || std::rename(partial.c_str(), path.c_str()) != 0) {
    const int cause = errno;
    std::error_code ignored;
    std::filesystem::remove(partial, ignored);
    throw std::filesystem::filesystem_error("cannot write", path, {cause, std::generic_category()});
  }
}

void claim_folder(const Path& folder, const Path& file_name, std::string_view contents) {
  std::error_code failure;
  create_directories(folder, failure);
  try {
    if (make_new_file(folder / file_name)) return;
    if (!failure) failure = std::make_error_code(std::errc::file_exists);
  } catch (const std::filesystem::filesystem_error& error) {
    if (!failure) failure = error.code();
  }
  const bool taken = failure == std::errc::file_exists && is_directory(folder);
  throw InputError(
      fmt::format("{}: {}; choose another folder with --out", folder.string(),
                  taken ? fmt::format("already holds {}", contents) : failure.message()));
}

TemporaryFolder::TemporaryFolder(const Path& parent) {
  std::filesystem::create_directories(parent);
  std::string name = std::filesystem::absolute(parent / "tuner-XXXXXX");
  if (mkdtemp(name.data()) == nullptr) {
    throw std::filesystem::filesystem_error("cannot make a folder", parent,
                                            {errno, std::generic_category()});
  }
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

bool make_new_file(const Path& path) {
  const int made = open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
  if (made >= 0) {
    close(made);
    return true;
  }
  if (errno == EEXIST) return false;
  throw std::filesystem::filesystem_error("cannot write", path, {errno, std::generic_category()});
}

bool is_there(const Path& path) {
  std::error_code unreadable;
  return exists(path, unreadable);
}

}  // namespace tuner
