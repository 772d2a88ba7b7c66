#pragma once

#include "harness/campaign/evaluator.hpp"
#include "harness/store/ledger.hpp"

namespace tuner::harness {

/// Estimates what a job will cost from the longest one so far, and books it in the ledger.
class GpuBudget {
 public:
  GpuBudget(CampaignFile& file, Ledger& ledger);

  /// A screening job is refused unless enough is left for a confirming job after it.
  agent::OrStop<agent::Reservation> reserve(JobKind kind);

  /// Call this instead of `settle` for a job that waits in a spool.
  void postpone(agent::Reservation reservation) { ledger_.postpone(reservation); }

  /// Books the job's real time, and runs `store_result` in the same transaction. A candidate that
  /// failed to build has no reservation.
  void settle(std::optional<agent::Reservation> reservation, JobKind kind, double gpu_seconds,
              const std::function<void()>& store_result);

 private:
  CampaignFile& file_;
  Ledger& ledger_;
  double longest_job_seconds_ = 0;
};

}  // namespace tuner::harness
