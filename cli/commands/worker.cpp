#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <set>

#include "cli/commands/commands.hpp"
#include "harness/executors/batch.hpp"
#include "harness/executors/spool.hpp"
#include "harness/study/manifest.hpp"
#include "platform/json.hpp"

namespace tuner::cli {
namespace {

using namespace harness;

std::vector<JobRequest> read_requests(const Path& folder) {
  std::error_code unreadable;
  std::set<Path> files;
  for (const Path& file : std::filesystem::recursive_directory_iterator(folder, unreadable)) {
    // Files that are copied from macOS each come with a `._` metadata file.
    if (file.extension() == job_ending && !file.filename().string().starts_with('.')) {
      files.insert(file);
    }
  }
  if (unreadable) throw InputError(fmt::format("{}: {}", folder.string(), unreadable.message()));
  std::vector<JobRequest> requests;
  for (const Path& file : files) {
    try {
      requests.push_back(read_request(read_file(file)));
    } catch (const InputError& error) {
      throw InputError(
          fmt::format("{}: {}; `tuner resume` writes the job again", file.string(), error.what()));
    }
  }
  return requests;
}

/// Returns the answers that an interrupted worker already gave to these requests.
AnswerSet earlier_answers(const Path& archive, const std::vector<JobRequest>& requests) {
  AnswerSet answered = load_replaceable_archive(archive).value_or(AnswerSet());
  answered.outages.clear();
  answered.campaigns.clear();
  std::erase_if(answered.answers, [&](const auto& entry) {
    return std::ranges::none_of(requests, [&](const JobRequest& request) {
      return request.job && request.job->id == entry.first;
    });
  });
  return answered;
}

}  // namespace

ExitCode worker(const WorkerOptions& options, const Console& console) {
  ExecutorSettings settings = choose_executor(options.executor);
  if (options.gpu || options.folder == "-") {
    settings.first_gpu = options.gpu.value_or(0);
    settings.is_pinned = true;
  }
  if (options.folder == "-") {
    AnswerSet answered;
    answer_requests({read_request({std::istreambuf_iterator<char>(std::cin), {}})}, settings,
                    answered, [](const std::string&, const AnswerSet&) {});
    std::cout << write_answers(answered) << std::flush;
    return ExitCode::done;
  }

  Path folder = options.folder;
  if (Store::is_in(folder) || holds_study(folder)) folder /= spool_name;
  const std::vector<JobRequest> requests = read_requests(folder);
  if (requests.empty()) {
    console.result("No job is waiting.\n", {{"jobs", 0}, {"answered", 0}, {"archive", nullptr}});
    return ExitCode::done;
  }
  const Path archive = options.out.value_or(folder / archive_name);
  if (!is_directory(absolute(archive).parent_path())) {
    throw InputError(fmt::format("{}: there is no such folder", archive.parent_path().string()));
  }
  AnswerSet answered = earlier_answers(archive, requests);
  const Path behind_links = weakly_canonical(archive);
  answer_requests(requests, settings, answered,
                  [&](const std::string& lines, const AnswerSet& so_far) {
                    save_archive(behind_links, so_far);
                    console.say(lines);
                  });
  save_archive(behind_links, answered);
  console.result(fmt::format("{} of {} jobs are answered in {}\n", answered.answers.size(),
                             requests.size(), archive.string()),
                 {{"jobs", requests.size()},
                  {"answered", answered.answers.size()},
                  {"archive", archive.string()},
                  {"gpu", answered.gpu.name}});
  return answered.outages.empty() ? ExitCode::done : ExitCode::waiting;
}

}  // namespace tuner::cli
