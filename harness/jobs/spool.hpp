// A folder of jobs that someone carries to a machine with no network, and one archive back.
#pragma once

#include <memory>

#include "harness/jobs/executor.hpp"
#include "harness/jobs/parcels.hpp"

namespace tuner::harness {

constexpr const char* spool_name = "spool";
constexpr const char* job_ending = ".job";
constexpr const char* archive_name = "answers.zst";

/// Throws InputError, with the file's name.
Delivery load_archive(const Path& file);
void save_archive(const Path& file, const Delivery& delivery);

/// What `file` holds, if it is there. Throws InputError if it is anything but an archive of
/// answers, which alone a new archive may replace.
std::optional<Delivery> load_replaceable_archive(const Path& file);

/// Answers come from the folder's archive, or from `archive` if that is given. Until one
/// names its GPU, jobs are planned for `expected`. Throws InputError if the archive serves only
/// others than the campaign or study whose id is `owner`.
std::unique_ptr<Executor> make_spool(const Path& folder, const std::optional<Path>& archive,
                                     const Fixture& task, const std::string& owner,
                                     Delivery expected);

}  // namespace tuner::harness
