#include "harness/campaign/gpu_budget.hpp"

#include <algorithm>

#include "harness/store/campaign_file.hpp"

namespace tuner::harness {
namespace {

// Stored campaigns contain these strings, so they must not change.
constexpr const char* screening_purpose = "a job on the GPU";
constexpr const char* confirming_purpose = "the confirming job";

/// This estimate applies until the first job has finished.
constexpr double first_guess_seconds = 10;

/// A confirming job costs about this many screening jobs. It has six times the rounds and one more
/// kernel, but it traces nothing and pays for start-up only once.
constexpr double confirming_factor = 4;

}  // namespace

GpuBudget::GpuBudget(CampaignFile& file, Ledger& ledger)
    : file_(file),
      ledger_(ledger),
      longest_job_seconds_(file.parse<double>(file.only_row(
          "SELECT ifnull(max(gpu_seconds), 0) FROM spending WHERE purpose = ? AND state = 'stated'",
          {screening_purpose})[0])) {}

agent::OrStop<agent::Reservation> GpuBudget::reserve(JobKind kind) {
  const Cost confirmation{.gpu_seconds = confirming_factor * longest_job_seconds_};
  if (kind == JobKind::confirming) return ledger_.reserve(confirming_purpose, confirmation);
  const double seconds = longest_job_seconds_ > 0 ? longest_job_seconds_ : first_guess_seconds;
  return ledger_.reserve(screening_purpose, {.gpu_seconds = seconds}, confirmation);
}

void GpuBudget::settle(std::optional<agent::Reservation> reservation, JobKind kind,
                       double gpu_seconds, const std::function<void()>& store_result) {
  if (!reservation) {
    file_.transact(store_result);
    return;
  }
  ledger_.settle(*reservation, {.gpu_seconds = gpu_seconds}, store_result);
  if (kind == JobKind::screening) {
    longest_job_seconds_ = std::max(longest_job_seconds_, gpu_seconds);
  }
}

}  // namespace tuner::harness
