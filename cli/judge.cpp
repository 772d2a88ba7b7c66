#include <fmt/core.h>

#include "cli/commands.hpp"
#include "harness/campaign/documents.hpp"
#include "harness/campaign/examiner.hpp"
#include "harness/campaign/feedback.hpp"
#include "harness/campaign/summary.hpp"
#include "harness/campaign/venue.hpp"
#include "harness/config/kernel_file.hpp"
#include "platform/json.hpp"

namespace tuner::cli {

ExitCode judge(const JudgeOptions& options, const Console& console) {
  using namespace harness;
  const TaskFile task = load_task(options.task);
  const std::vector candidates{read_kernel_file(options.kernel, task, options.knobs)};
  const Venue venue = find_venue(task, ExecutorChoice::local, [&] {
    console.say("Building; the first time, the task's plug-in can take a minute.\n");
  });
  const Examiner examiner(task, venue.nvcc, *venue.executor);
  const bool trace = options.tracer == "splice";
  const Answer answer =
      examiner.examine(candidates, examiner.build(candidates), {confirming_rounds, trace, trace})
          .answer;

  const Gpu& gpu = venue.executor->gpu();
  Json document = answer_document(answer);
  document.update({{"gpu", gpu.name},
                   {"driver", gpu.driver},
                   {"toolkit", venue.nvcc.version()},
                   {"measured", "live"},
                   {"reference", answer.reference},
                   {"knobs", candidates.front().knobs}});
  console.result(
      fmt::format("{} on {}\n{}", options.kernel, describe(gpu), write_report(answer, answer)),
      document);
  return answer.verdict == Verdict::correct ? ExitCode::done : ExitCode::answer_is_no;
}

}  // namespace tuner::cli
