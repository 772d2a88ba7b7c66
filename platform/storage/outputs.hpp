// Writes results where the user asked for them. Only an earlier output of the same kind, which
// nobody has edited since, is ever replaced.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "platform/files.hpp"

namespace tuner {

/// A file of this kind ends with the SHA-256 of all that precedes it, between two strings that
/// make its readers skip it.
struct OutputKind {
  std::string_view name;  ///< "a page".
  std::string_view before_checksum;
  std::string_view after_checksum;
};

/// A file that the user named. A symbolic link is followed and stays. An empty file, a pipe or a
/// character device is written into.
class OutputFile {
 public:
  /// Throws InputError if writing would fail or destroy data, so construct it before the work.
  OutputFile(Path path, OutputKind kind);

  /// Repeats the constructor's check, since the file may have changed during the work.
  void write(std::string body) const;

 private:
  void require_replaceable() const;

  Path path_;
  OutputKind kind_;
};

/// Throws InputError if `folder` cannot be made or written to, or has an entry with one of the
/// names.
void require_free(const Path& folder, const std::vector<std::string>& names);

/// A folder whose files are rewritten repeatedly and cannot embed a checksum. A hidden file lists
/// the checksums instead. Only one process may write at a time.
class OutputFolder {
 public:
  using Recogniser = std::function<bool(const Bytes& contents)>;

  explicit OutputFolder(Path folder) : folder_(std::move(folder)) {}

  /// If `best.cu` is the user's or was edited, this writes `best-2.cu`, and so on. Returns where.
  /// `is_output` recognises an unedited output that the list lacks.
  Path write(const Path& name, std::string_view contents, const Recogniser& is_output = {}) const;

  /// Like `write`, for a report. An existing report that the list does not mention may have been
  /// edited, so it is first renamed, as in `report-earlier.txt`.
  Path write_report(const Path& name, std::string_view contents) const;

  /// Returns the path to which `write` last wrote `name`.
  Path find(const Path& name) const;

  /// Removes that file, unless it has been edited.
  void withdraw(const Path& name) const;

 private:
  Path folder_;
};

/// Contents by relative path.
using FileSet = std::map<std::string, std::string>;

/// Throws InputError, and writes nothing, if any of the files exists. The subfolder `private_part`
/// is made accessible only to its owner.
void write_new_files(const Path& folder, const FileSet& files, const Path& private_part = {});

}  // namespace tuner
