#include "tracer/profile/profile_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "platform/json.hpp"
#include "platform/text.hpp"
#include "tracer/model/kernel_name.hpp"

namespace tuner::tracer {
namespace {

constexpr std::size_t kernels_on_screen = 7;
constexpr std::size_t chains_on_screen = 3;
constexpr std::size_t notices_on_screen = 3;
constexpr double host_bound_idle_share = 0.3;

bool is_host_bound(const Profile& profile) {
  return profile.repeats && profile.idle_share() >= host_bound_idle_share;
}

std::string on_one_line(const std::string& text) {
  constexpr std::size_t columns = 120;
  return fmt::format("{:.{}}{}\n", text, text.size() > columns ? columns - 3 : columns,
                     text.size() > columns ? "..." : "");
}

std::string per_step(const Profile& profile, double microseconds) {
  return describe_duration(microseconds / static_cast<double>(profile.steps));
}

std::string describe_origin(const KernelTotal& total) {
  if (total.origins.empty()) return "";
  const Origin& origin = total.origins.front();
  std::string text = origin.operator_name;
  if (!origin.module.empty()) text += " in " + origin.module;
  if (!origin.line.empty()) text += " at " + origin.line;
  if (total.origins.size() > 1) text += ", and elsewhere";
  return origin.shapes.empty() ? text : text + "; " + origin.shapes;
}

/// A short kernel's time varies that much with the state of the caches alone.
bool has_unlike_launches(const KernelTotal& total) {
  constexpr double least_ratio = 2;
  constexpr double least_microseconds = 10;
  return total.longest_microseconds >= least_ratio * total.shortest_microseconds &&
         total.longest_microseconds >= least_microseconds;
}

std::string describe_verdict(const RankedKernel& kernel) {
  if (kernel.explanation == nullptr) return "not traced";
  const Explanation& explanation = *kernel.explanation;
  std::string text = "limit unknown";
  if (explanation.limit) {
    text = fmt::format("{:.0f}% of its {} limit", 100 * explanation.limit->share_of_peak,
                       name_of(explanation.limit->kind));
  }
  if (const KernelTotal& total = *kernel.total; has_unlike_launches(total)) {
    text += fmt::format(" in one of its launches, which take {} to {}",
                        describe_duration(total.shortest_microseconds),
                        describe_duration(total.longest_microseconds));
  }
  if (explanation.limit && explanation.limit->is_reached()) return text;
  return explanation.findings.empty() ? text : text + ": " + explanation.findings.front().title;
}

std::string name_in_chain(const KernelTotal& total) {
  return total.origins.empty() ? short_name(total.kernel.name)
                               : total.origins.front().operator_name;
}

std::string list_kernels(const Profile& profile, const Ranking& ranking) {
  const bool has_traces = std::ranges::any_of(ranking.kernels, &RankedKernel::explanation);
  std::string text =
      fmt::format("\n{:>13} {:>10} {:>8}  kernel{}\n", has_traces ? "could save" : "", "time",
                  "launches", profile.repeats ? " (all in one step)" : "");
  std::size_t number = 0;
  double other_microseconds = 0;
  double untraced_microseconds = 0;
  for (const RankedKernel& each : ranking.kernels) {
    const KernelTotal& total = *each.total;
    if (++number > kernels_on_screen) {
      other_microseconds += total.microseconds;
      if (each.explanation == nullptr) untraced_microseconds += total.microseconds;
      continue;
    }
    std::string saving = has_traces ? "unknown" : "";
    if (each.explanation != nullptr) saving = per_step(profile, each.recoverable_microseconds);
    text += on_one_line(fmt::format(
        "{}. {:>10} {:>10} {:>8.6g}  {}", number, saving, per_step(profile, total.microseconds),
        static_cast<double>(total.launches) / static_cast<double>(profile.steps),
        short_name(total.kernel.name)));
    if (!total.origins.empty()) text += on_one_line("      " + describe_origin(total));
    if (has_traces) text += on_one_line("      " + describe_verdict(each));
  }
  if (!has_traces) text += "No kernel is traced, so they are ranked by time alone.\n";
  if (number <= kernels_on_screen) return text;
  return text + fmt::format("{} more kernels take {}, of which {} is not traced.\n",
                            number - kernels_on_screen, per_step(profile, other_microseconds),
                            per_step(profile, untraced_microseconds));
}

std::string list_chains(const Profile& profile, const Ranking& ranking) {
  if (ranking.chains.empty()) return "";
  std::string text = "\nChains that one fused kernel could replace, and the most that would save\n";
  for (const FusionChain& chain : ranking.chains | std::views::take(chains_on_screen)) {
    std::vector<std::string> names;
    names.reserve(chain.kernels.size());
    for (const KernelTotal* each : chain.kernels) names.push_back(name_in_chain(*each));
    const double bytes = chain.saved_bytes * static_cast<double>(chain.times_in_step);
    text += on_one_line(fmt::format("{:>13} {:>10} {:>8}  {}",
                                    per_step(profile, chain.recoverable_microseconds),
                                    describe_bytes(static_cast<std::uint64_t>(bytes)),
                                    chain.times_in_step, fmt::join(names, ", ")));
  }
  return text;
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json origin_document(const Origin& origin) {
  return {{"operator", text_or_null(origin.operator_name)},
          {"module", text_or_null(origin.module)},
          {"shapes", text_or_null(origin.shapes)},
          {"line", text_or_null(origin.line)}};
}

Json kernel_document(const RankedKernel& kernel) {
  const KernelTotal& total = *kernel.total;
  Json document = origin_document(total.origins.empty() ? Origin() : total.origins.front());
  document.update(
      {{"name", short_name(total.kernel.name)},
       {"kernel", total.kernel.name},
       {"blocks", total.size_varies ? Json() : Json(total.kernel.blocks)},
       {"launches", total.launches},
       {"microseconds", total.microseconds},
       {"launch_microseconds", total.microseconds / static_cast<double>(total.launches)},
       {"recoverable_microseconds", kernel.recoverable_microseconds},
       {"traced", kernel.explanation != nullptr},
       {"summary", describe_verdict(kernel)},
       {"origins", Json::array()},
       {"limit", nullptr},
       {"finding", nullptr}});
  for (const Origin& each : total.origins) document["origins"].push_back(origin_document(each));
  if (kernel.explanation == nullptr) return document;
  if (const auto& limit = kernel.explanation->limit) {
    document["limit"] = {{"kind", limit->kind}, {"share_of_peak", limit->share_of_peak}};
  }
  if (const auto& findings = kernel.explanation->findings; !findings.empty()) {
    document["finding"] = {{"cause", findings.front().cause}, {"title", findings.front().title}};
  }
  return document;
}

Json chain_document(const FusionChain& chain) {
  Json document{{"times_in_step", chain.times_in_step},
                {"saved_bytes", chain.saved_bytes},
                {"recoverable_microseconds", chain.recoverable_microseconds}};
  for (const KernelTotal* each : chain.kernels) {
    document["kernels"].push_back(short_name(each->kernel.name));
    document["operators"].push_back(name_in_chain(*each));
  }
  return document;
}

}  // namespace

std::string describe_duration(double microseconds) {
  if (microseconds >= 1e6) return fmt::format("{:.2f} s", microseconds / 1e6);
  if (microseconds >= 1e3) return fmt::format("{:.2f} ms", microseconds / 1e3);
  return fmt::format("{:.1f} us", microseconds);
}

std::string describe_steady_state(const Profile& profile) {
  if (profile.steps == 0) return "The program launched no kernel on the GPU.\n";
  std::string text =
      profile.repeats
          ? fmt::format(
                "A step takes {}, with {} launches. This is from {} steps, without {} of "
                "other kernels.\n",
                describe_duration(profile.step_microseconds), profile.order.size(), profile.steps,
                describe_duration(profile.left_out_microseconds))
          : fmt::format("No loop repeats, so this is the whole run of {}, with its set-up.\n",
                        describe_duration(profile.steady_microseconds));
  text += fmt::format("The GPU is idle for {:.0f}% of that, and copies and memsets take {:.0f}%.\n",
                      100 * profile.idle_share(),
                      100 * profile.transfer_microseconds / profile.steady_microseconds);
  if (!is_host_bound(profile)) return text;
  return text +
         "So the host is the limit, and faster kernels would mostly add idle time. Try fewer "
         "launches, or a CUDA graph if there is none.\n";
}

std::string profile_text(const Profile& profile, const Ranking& ranking) {
  std::string text = on_one_line(profile.command) +
                     fmt::format("Recorded {:.40} on an {:.80}, driver {:.40}.\n\n",
                                 profile.started, profile.gpu, profile.driver) +
                     describe_steady_state(profile);
  if (!ranking.kernels.empty()) {
    text += list_kernels(profile, ranking) + list_chains(profile, ranking) + '\n';
  }
  for (const std::string& notice : profile.notices | std::views::take(notices_on_screen)) {
    text += fmt::format("Note: {}.\n", clip(notice, 300));
  }
  return text + fmt::format("The program {:.100}.\n", profile.ending.text);
}

Json profile_document(const Profile& profile, const Ranking& ranking) {
  Json document{{"command", profile.command},
                {"started", profile.started},
                {"gpu", profile.gpu},
                {"driver", profile.driver},
                {"gpus", profile.gpus},
                {"program", profile.ending.text},
                {"exit_status", profile.ending.exit_status},
                {"notices", profile.notices},
                {"repeats", profile.repeats},
                {"steps", profile.steps},
                {"step_microseconds", profile.step_microseconds},
                {"steady_microseconds", profile.steady_microseconds},
                {"transfer_microseconds", profile.transfer_microseconds},
                {"left_out_microseconds", profile.left_out_microseconds},
                {"idle_share", profile.idle_share()},
                {"host_bound", is_host_bound(profile)},
                {"kernels", Json::array()},
                {"chains", Json::array()}};
  for (const RankedKernel& each : ranking.kernels) {
    document["kernels"].push_back(kernel_document(each));
  }
  for (const FusionChain& each : ranking.chains) document["chains"].push_back(chain_document(each));
  return document;
}

}  // namespace tuner::tracer
