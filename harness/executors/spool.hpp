// A spool is a folder of jobs that someone carries to an offline machine. The answers come back in
// one archive.
#pragma once

#include <memory>

#include "harness/executors/executor.hpp"
#include "harness/job/transport.hpp"

namespace tuner::harness {

constexpr const char* spool_name = "spool";
constexpr const char* job_ending = ".job";
constexpr const char* archive_name = "answers.zst";

/// Throws InputError with the file's name in the message.
AnswerSet load_archive(const Path& file);
void save_archive(const Path& file, const AnswerSet& answered);

/// Returns the archive in `file`, or nullopt if the file does not exist. Throws InputError for any
/// other kind of file, since a new archive may overwrite only an archive.
std::optional<AnswerSet> load_replaceable_archive(const Path& file);

/// Answers come from `archive` if it is given, or else from the folder's archive. Until an archive
/// names its GPU, jobs are planned for `expected`. Throws InputError if the archive does not belong
/// to the campaign or study whose id is `owner`.
std::unique_ptr<Executor> make_spool(const Path& folder, const std::optional<Path>& archive,
                                     const PortableTask& task, const std::string& owner,
                                     AnswerSet expected);

/// The one archive that answers the spools of all the campaigns or studies in a folder.
class SharedArchive {
 public:
  /// Without `given`, it is the one that `tuner worker` leaves in the folder, if that is there.
  SharedArchive(const Path& folder, const std::optional<Path>& given);

  /// Returns its path, if it holds answers for the campaign or the study with this id.
  std::optional<Path> find_for(const std::string& owner) const {
    return answered_ && answered_->campaigns.contains(owner) ? std::optional(file_) : std::nullopt;
  }

  /// Tells the user what to carry.
  static std::string describe_wait(const Path& folder);

 private:
  Path file_;
  std::shared_ptr<const AnswerSet> answered_;  ///< Keeps it parsed from one campaign to the next.
};

}  // namespace tuner::harness
