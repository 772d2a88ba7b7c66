#include "harness/series/single_steps.hpp"

#include <algorithm>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <cmath>

namespace tuner::harness {
namespace {

constexpr double tied_share = 0.05;
constexpr std::size_t fewest_paired_tasks = 3;

using ValuesByTask = std::map<std::string, std::vector<double>>;

std::vector<double> means_of(const ValuesByTask& by_task) {
  std::vector<double> means;
  means.reserve(by_task.size());
  for (const auto& [task, values] : by_task) means.push_back(boost::math::statistics::mean(values));
  return means;
}

std::optional<double> step_score(const RunResult& run) {
  return run.steps.size() > 1 ? run.steps[1].score : std::nullopt;
}

std::optional<std::vector<double>> shares_by_arm(const StudyResults& study, double best) {
  std::vector<double> shares;
  for (const ArmResult& arm : study.arms) {
    double& share = shares.emplace_back();
    for (const RunResult& run : arm.runs) {
      const double seed = run.seed_score().value_or(0);
      if (!run.status.has_ended() || seed <= 0 || seed >= best) return std::nullopt;
      share += share_of_possible_gain(seed, step_score(run), best) /
               static_cast<double>(arm.runs.size());
    }
  }
  return shares;
}

StepContrast contrast_pair(const std::vector<KernelShares>& kernels, std::size_t first,
                           std::size_t second, double miss_rate) {
  StepContrast contrast{first, second};
  ValuesByTask by_task;
  for (const KernelShares& kernel : kernels) {
    const double difference = kernel.by_arm.at(first) - kernel.by_arm.at(second);
    by_task[kernel.task].push_back(difference);
    if (difference > tied_share) ++contrast.first_higher;
    if (difference < -tied_share) ++contrast.first_lower;
  }
  if (by_task.size() < fewest_paired_tasks) return contrast;
  const std::vector<double> means = means_of(by_task);
  const auto [mean, variance] = boost::math::statistics::mean_and_sample_variance(means);
  if (mean == 0 && variance == 0) return contrast;
  const auto tasks = static_cast<double>(means.size());
  // Shares are often all 0 or all 1. Their spread is then taken as if one more task had tied.
  const double least_variance = mean * mean / (tasks + 1);
  contrast.difference = student_interval(
      mean, std::sqrt(std::max(variance, least_variance) / tasks), tasks - 1, miss_rate);
  return contrast;
}

}  // namespace

double share_of_possible_gain(double seed, std::optional<double> score, double best) {
  if (!score) return 0;
  return std::clamp((1 / seed - 1 / *score) / (1 / seed - 1 / best), 0.0, 1.0);
}

std::vector<KernelShares> find_shares(const SeriesResults& results) {
  std::vector<KernelShares> kernels;
  for (std::size_t index = 0; const StudyResults& study : results.studies) {
    const SeriesPart& part = results.manifest.design.parts.at(index++);
    if (auto shares = shares_by_arm(study, part.best)) {
      kernels.push_back({part.name, study.manifest.task, *std::move(shares)});
    }
  }
  return kernels;
}

ArmSteps summarize_steps(const SeriesResults& results, const std::vector<KernelShares>& kernels,
                         std::size_t arm) {
  ArmSteps summary;
  ValuesByTask by_task;
  const std::vector<SeriesPart>& parts = results.manifest.design.parts;
  for (const KernelShares& kernel : kernels) {
    by_task[kernel.task].push_back(kernel.by_arm.at(arm));
    const auto index = std::ranges::find(parts, kernel.name, &SeriesPart::name) - parts.begin();
    for (const RunResult& run :
         results.studies.at(static_cast<std::size_t>(index)).arms.at(arm).runs) {
      ++summary.steps;
      if (!step_score(run)) ++summary.failed_steps;
      summary.mean_tokens += static_cast<double>(run.spent.tokens);
      summary.mean_gpu_seconds += run.spent.gpu_seconds;
    }
  }
  summary.mean_share = boost::math::statistics::mean(means_of(by_task));
  summary.mean_tokens /= summary.steps;
  summary.mean_gpu_seconds /= summary.steps;
  return summary;
}

std::vector<StepContrast> contrast_steps(const std::vector<KernelShares>& kernels,
                                         std::size_t arms) {
  std::vector<StepContrast> contrasts;
  for (std::size_t first = 0; first < arms; ++first) {
    for (std::size_t second = first + 1; second < arms; ++second) {
      contrasts.push_back(contrast_pair(kernels, first, second, miss_rate_for(arms)));
    }
  }
  return contrasts;
}

}  // namespace tuner::harness
