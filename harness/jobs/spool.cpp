#include "harness/jobs/spool.hpp"

#include <fmt/core.h>

#include <mutex>
#include <set>

#include "agent/bench.hpp"
#include "platform/compression.hpp"
#include "platform/errors.hpp"

namespace tuner::harness {
namespace {

constexpr std::size_t jobs_at_once = 64;

class Spool : public Executor {
 public:
  Spool(Path folder, Fixture task, Delivery delivery)
      : folder_(std::move(folder)), task_(std::move(task)), delivery_(std::move(delivery)) {}

  const Gpu& gpu() const override { return delivery_.gpu; }
  std::optional<std::string> recording() const override { return delivery_.recording; }
  std::size_t capacity() const override { return jobs_at_once; }

  Answer answer(const Job& job) override {
    const std::scoped_lock lock(mutex_);
    const Path file = folder_ / (job.id + job_ending);
    if (delivery_.answers.contains(job.id)) {
      // At once: while another conversation is still busy, someone may carry the folder again.
      remove(file);
      return delivery_.answers[job.id];
    }
    waiting_.insert(file);
    create_directories(folder_);
    // A file that is there already may have been cut or damaged on its way.
    write_file(file, write_order({task_, job, gpu()}));
    const std::string earlier = delivery_.outages.contains(job.id)
                                    ? "; the last try failed: " + delivery_.outages[job.id]
                                    : "";
    throw agent::Paused(
        agent::Paused::Until::answer,
        fmt::format(
            "jobs wait in {0}. Run `tuner worker {0}` on the GPU's machine, and bring {1} back{2}",
            folder_.string(), archive_name, earlier));
  }

  void tidy_up() override {
    std::error_code absent;
    for (const Path& file : std::filesystem::directory_iterator(folder_, absent)) {
      if (file.extension() == job_ending && !waiting_.contains(file)) remove(file);
    }
  }

 private:
  Path folder_;
  Fixture task_;
  Delivery delivery_;
  std::mutex mutex_;
  std::set<Path> waiting_;
};

}  // namespace

Delivery load_archive(const Path& file) {
  const Bytes bytes = read_file(file);
  try {
    return read_delivery(bytes);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file.string(), error.what()));
  }
}

void save_archive(const Path& file, const Delivery& delivery) {
  write_file(file, compress(write_delivery(delivery)));
}

std::optional<Delivery> load_replaceable_archive(const Path& file) {
  if (!exists(symlink_status(file))) return std::nullopt;
  try {
    if (!is_regular_file(file)) throw InputError("it is no regular file");
    // A reader would also find an answer among the lines of somebody's log.
    return read_delivery(decompress(read_file(file)));
  } catch (const InputError&) {
    throw InputError(fmt::format(
        "{}: is there already, and is no whole archive of answers; remove it, or name another "
        "file with -o",
        file.string()));
  }
}

std::unique_ptr<Executor> make_spool(const Path& folder, const std::optional<Path>& archive,
                                     const Fixture& task, const std::string& owner,
                                     Delivery expected) {
  const Path file = archive.value_or(folder / archive_name);
  Delivery delivery = archive || exists(file) ? load_archive(file) : std::move(expected);
  if (!delivery.campaigns.empty() && !delivery.campaigns.contains(owner)) {
    throw InputError(fmt::format(
        "{0}: holds the answers of another campaign, and none for this one. {1} the archive that "
        "`tuner worker` makes from the jobs in {2}",
        file.string(), archive ? "Name" : "Remove it, or replace it with", folder.string()));
  }
  return std::make_unique<Spool>(folder, task, std::move(delivery));
}

}  // namespace tuner::harness
