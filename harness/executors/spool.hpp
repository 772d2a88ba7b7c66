// A folder of jobs that someone carries to a machine with no network, and one archive back.
#pragma once

#include <memory>

#include "harness/executors/executor.hpp"
#include "harness/job/transport.hpp"

namespace tuner::harness {

constexpr const char* spool_name = "spool";
constexpr const char* job_ending = ".job";
constexpr const char* archive_name = "answers.zst";

/// Throws InputError, with the file's name.
AnswerSet load_archive(const Path& file);
void save_archive(const Path& file, const AnswerSet& answered);

/// What `file` holds, if it is there. Throws InputError if it is anything but an archive of
/// answers, which alone a new archive may replace.
std::optional<AnswerSet> load_replaceable_archive(const Path& file);

/// Answers come from the folder's archive, or from `archive` if that is given. Until one
/// names its GPU, jobs are planned for `expected`. Throws InputError if the archive serves only
/// others than the campaign or study whose id is `owner`.
std::unique_ptr<Executor> make_spool(const Path& folder, const std::optional<Path>& archive,
                                     const PortableTask& task, const std::string& owner,
                                     AnswerSet expected);

}  // namespace tuner::harness
