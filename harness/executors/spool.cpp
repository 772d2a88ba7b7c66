#include "harness/executors/spool.hpp"

#include <fmt/core.h>

#include <mutex>
#include <set>

#include "platform/compression.hpp"
#include "platform/errors.hpp"
#include "platform/hash.hpp"

namespace tuner::harness {
namespace {

constexpr std::size_t jobs_at_once = 64;

class Spool : public Executor {
 public:
  Spool(Path folder, PortableTask task, std::shared_ptr<const AnswerSet> answered)
      : folder_(std::move(folder)), task_(std::move(task)), answered_(std::move(answered)) {}

  const Gpu& gpu() const override { return answered_->gpu; }
  std::optional<std::string> recording() const override { return answered_->recording; }
  std::size_t capacity() const override { return jobs_at_once; }

  Answer answer(const Job& job) override {
    // Remove the file at once, since someone may carry the folder again while other work goes on.
    remove(folder_ / (job.id + job_ending));
    return answered_->answers.at(job.id);
  }

  std::optional<std::string> defer(const Job& job) override {
    if (answered_->answers.contains(job.id)) return std::nullopt;
    const std::scoped_lock lock(mutex_);
    const Path file = folder_ / (job.id + job_ending);
    waiting_.insert(file);
    create_directories(folder_);
    // An existing file is overwritten, since it may have been truncated or damaged in transit.
    write_file(file, write_request({task_, job, gpu()}));
    // The job stays in the spool, since the fault may be mended on the GPU's machine.
    if (answered_->refused.contains(job.id)) throw InputError(answered_->outages.at(job.id));
    const std::string earlier = answered_->outages.contains(job.id)
                                    ? "; the last try failed: " + answered_->outages.at(job.id)
                                    : "";
    return fmt::format(
        "jobs wait in {0}. Run `tuner worker {0}` on the GPU's machine, and bring {1} back{2}",
        folder_.string(), archive_name, earlier);
  }

  void tidy_up() override {
    std::error_code absent;
    for (const Path& file : std::filesystem::directory_iterator(folder_, absent)) {
      if (file.extension() == job_ending && !waiting_.contains(file)) remove(file);
    }
  }

 private:
  Path folder_;
  PortableTask task_;
  std::shared_ptr<const AnswerSet> answered_;
  std::mutex mutex_;
  std::set<Path> waiting_;
};

/// All campaigns of a suite read one archive, and parsing it can take seconds.
std::shared_ptr<const AnswerSet> share_archive(const Path& file) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<const AnswerSet>> by_hash;
  const std::scoped_lock lock(mutex);
  std::weak_ptr<const AnswerSet>& known = by_hash[sha256(read_file(file))];
  auto answered = known.lock();
  if (!answered) known = answered = std::make_shared<const AnswerSet>(load_archive(file));
  return answered;
}

}  // namespace

AnswerSet load_archive(const Path& file) {
  const Bytes bytes = read_file(file);
  try {
    return read_answers(bytes);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file.string(), error.what()));
  }
}

void save_archive(const Path& file, const AnswerSet& answered) {
  write_file(file, compress(write_answers(answered)));
}

std::optional<AnswerSet> load_replaceable_archive(const Path& file) {
  if (!exists(symlink_status(file))) return std::nullopt;
  try {
    if (!is_regular_file(file)) throw InputError("it is no regular file");
    // Require zstd, since `read_answers` alone would also accept a log that contains an answer.
    return read_answers(decompress(read_file(file)));
  } catch (const InputError&) {
    throw InputError(fmt::format(
        "{}: is there already, and is no whole archive of answers; remove it, or name another "
        "file with -o",
        file.string()));
  }
}

SharedArchive::SharedArchive(const Path& folder, const std::optional<Path>& given)
    : file_(given.value_or(folder / archive_name)) {
  if (given || is_there(file_)) answered_ = share_archive(file_);
}

std::string SharedArchive::describe_wait(const Path& folder) {
  return fmt::format(
      "jobs wait in {0}. Run `tuner worker {0}` on the GPU's machine, and bring {1} back",
      folder.string(), archive_name);
}

std::unique_ptr<Executor> make_spool(const Path& folder, const std::optional<Path>& archive,
                                     const PortableTask& task, const std::string& owner,
                                     AnswerSet expected) {
  const Path file = archive.value_or(folder / archive_name);
  auto answered = archive || exists(file) ? share_archive(file)
                                          : std::make_shared<const AnswerSet>(std::move(expected));
  if (!answered->campaigns.empty() && !answered->campaigns.contains(owner)) {
    throw InputError(fmt::format(
        "{0}: holds the answers of another campaign, and none for this one. {1} the archive that "
        "`tuner worker` makes from the jobs in {2}",
        file.string(), archive ? "Name" : "Remove it, or replace it with", folder.string()));
  }
  return std::make_unique<Spool>(folder, task, std::move(answered));
}

}  // namespace tuner::harness
