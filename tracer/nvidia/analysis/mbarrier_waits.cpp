#include "tracer/nvidia/analysis/mbarrier_waits.hpp"

#include <map>
#include <set>

namespace tuner::tracer::nvidia {
namespace {

constexpr std::size_t longest_retry_instructions = 16;

struct TestBranch {
  std::size_t on_success;
  std::size_t on_failure;
};

bool guarded_by_test(const Code& code, std::size_t branch) {
  if (!code[branch].guarded()) return false;
  const std::size_t predicate = code[branch].word.get(field::guard) % 8;
  for (std::size_t at = branch; at-- > 0;) {
    if (code[at].writes.predicate[predicate]) return code[at].operation == Operation::mbarrier_test;
  }
  return false;
}

std::size_t past_plain_jump(const ControlFlow& flow, std::size_t at) {
  return flow.falls_through(at) ? at : flow.jump(at).value_or(at);
}

std::map<std::size_t, TestBranch> find_test_branches(const Code& code, const ControlFlow& flow) {
  std::map<std::size_t, TestBranch> branches;
  for (std::size_t at = 0; at < code.size(); ++at) {
    const auto target = flow.jump(at);
    if (!target || !flow.falls_through(at) || !guarded_by_test(code, at)) continue;
    const bool jumps_on_failure = code[at].word.get(field::guard) >= 8;
    branches[at] = {.on_success = past_plain_jump(flow, jumps_on_failure ? at + 1 : *target),
                    .on_failure = past_plain_jump(flow, jumps_on_failure ? *target : at + 1)};
  }
  // cuBLAS's GEMMs make the first test one loop iteration early, so only the retry loop identifies
  // its branch.
  for (std::size_t at = 0; at < code.size(); ++at) {
    const auto target = flow.jump(at);
    if (!target || !flow.falls_through(at) || *target <= at) continue;
    const auto retry = branches.lower_bound(*target);
    if (retry != branches.end() && retry->first - *target <= longest_retry_instructions &&
        retry->second.on_failure == *target && retry->second.on_success == at + 1) {
      branches.try_emplace(at, TestBranch{at + 1, *target});
    }
  }
  return branches;
}

}  // namespace

std::vector<MbarrierWait> find_mbarrier_waits(const Code& code, const ControlFlow& flow) {
  const std::map<std::size_t, TestBranch> branches = find_test_branches(code, flow);
  // A test that is never retried is a poll, not a wait.
  std::set<std::size_t> retried;
  std::set<std::size_t> retries;
  for (const auto& [at, branch] : branches) {
    const auto next = branches.lower_bound(branch.on_failure);
    if (next == branches.end() || next->first - branch.on_failure > longest_retry_instructions) {
      continue;
    }
    retried.insert(at);
    if (next->first != at) retries.insert(next->first);
  }
  std::vector<MbarrierWait> waits;
  for (const std::size_t at : retried) {
    if (!retries.contains(at)) waits.push_back({at, branches.at(at).on_success});
  }
  return waits;
}

}  // namespace tuner::tracer::nvidia
