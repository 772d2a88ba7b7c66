#include "harness/report/inspection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "agent/interface/tool.hpp"
#include "harness/machine/toolkit.hpp"
#include "harness/report/feedback.hpp"
#include "harness/report/limits.hpp"
#include "platform/errors.hpp"
#include "platform/text.hpp"
#include "tracer/diagnose/experiment_plan.hpp"
#include "tracer/instrument/backends.hpp"
#include "tracer/report/detail_text.hpp"
#include "tracer/report/difference_text.hpp"
#include "tracer/report/text.hpp"

namespace tuner::harness {
namespace {

constexpr std::size_t instructions_shown = 400;
constexpr const char* built_elsewhere =
    "this source is compiled only on the GPU's machine, by `submit` or `sweep`";

const BuiltCandidate& require_built(const Built& built) {
  if (const auto* failed = std::get_if<Answer>(&built)) {
    throw agent::ToolError(fmt::format("{}: {}", name_of(failed->verdict), failed->reason));
  }
  const auto& candidate = std::get<BuiltCandidate>(built);
  if (candidate.cubin.empty()) throw agent::ToolError(built_elsewhere);
  return candidate;
}

tracer::Listing list_kernel(const Bytes& binary, const std::string& kernel) {
  const tracer::Backends backends(tracer::needs_nvdisasm(binary) ? require_cuda_tool("nvdisasm")
                                                                 : "");
  try {
    return backends.of(binary).disassemble(binary, kernel);
  } catch (const InputError& error) {
    throw agent::ToolError(error.what());
  }
}

std::string choose_shape(const Answer& answer, const std::string& asked) {
  if (answer.verdict != Verdict::correct) {
    throw agent::ToolError("that iteration failed, so it has no trace");
  }
  if (asked.empty()) return weakest_shape(answer, answer, "").shape;
  if (std::ranges::count(answer.times, asked, &ShapeTimes::shape) != 0) return asked;
  std::vector<std::string> shapes;
  std::ranges::transform(answer.times, std::back_inserter(shapes), &ShapeTimes::shape);
  throw agent::ToolError(fmt::format("there is no shape {}; choose from: {}", clip(asked, 80),
                                     fmt::join(shapes, "; ")));
}

const tracer::Trace& find_trace(const Answer& answer, const std::string& shape, bool of_reference) {
  const tracer::Trace* longest = find_longest_trace(answer, shape, of_reference);
  if (longest == nullptr) {
    throw agent::ToolError(fmt::format("there is no such trace on {}. {}", shape,
                                       fmt::join(answer.tracing_problems, "; ")));
  }
  return *longest;
}

void require_phase(const Answer& answer, const std::string& phase) {
  std::set<std::string> known;
  for (const ShapeTrace& each : answer.traces) {
    if (each.of_reference) continue;
    for (const tracer::RoleTimes& role : each.trace.roles) {
      for (const tracer::PhaseTimes& times : role.phases) {
        if (times.is_called(phase)) return;
        known.insert(times.name);
      }
    }
  }
  if (known.empty()) throw agent::ToolError("that iteration has no trace, so it has no phases");
  throw agent::ToolError(fmt::format("there is no phase {}; {}", clip(phase, 60),
                                     clip(suggest(phase, {known.begin(), known.end()}), 600)));
}

void require_lines(const Answer& answer, const tracer::ExperimentRequest& request) {
  std::set<std::string> reasons;
  for (const ShapeTrace& each : answer.traces) {
    if (each.of_reference) continue;
    if (!each.trace.metrics || each.trace.metrics->lines.empty()) return;
    const std::string reason = plan_experiment(each.trace, request).dropped;
    if (reason.empty()) return;
    reasons.insert(reason);
  }
  if (!reasons.empty()) throw agent::ToolError(fmt::to_string(fmt::join(reasons, "\n")));
}

}  // namespace

std::string describe_build(const Built& built) {
  if (const auto* failed = std::get_if<Answer>(&built)) {
    return fmt::format("{}: {}", name_of(failed->verdict), failed->reason);
  }
  const auto& candidate = std::get<BuiltCandidate>(built);
  if (candidate.cubin.empty()) return built_elsewhere;
  std::string text =
      candidate.plans.empty() ? "It compiles.\n" : "It compiles, and its plans are sound.\n";
  for (const std::string_view line : split_lines(candidate.log)) {
    const auto has = [&](std::string_view part) {
      return line.find(part) != std::string_view::npos;
    };
    if (!has("bytes gmem") && !has("Compile time") && !has("Compiling entry")) {
      text += fmt::format("{}\n", line);
    }
  }
  if (candidate.plans.empty()) return text;
  for (const Launch& launch : candidate.plans.front().launches) {
    text += fmt::format(
        "On the first shape, {} has {} blocks of {} threads, with {} bytes of dynamic shared "
        "memory.\n",
        launch.kernel, std::uint64_t{launch.grid.x} * launch.grid.y * launch.grid.z,
        std::uint64_t{launch.block.x} * launch.block.y * launch.block.z, launch.shared_bytes);
  }
  return text;
}

std::string disassemble(const Built& built, const agent::CodeQuery& query) {
  const BuiltCandidate& candidate = require_built(built);
  const std::vector<std::string> names = kernel_names(candidate.cubin);
  std::string kernel = query.kernel;
  if (kernel.empty() && !names.empty()) {
    kernel =
        candidate.plans.empty() ? names.front() : candidate.plans.front().launches.front().kernel;
  }
  if (std::ranges::count(names, kernel) == 0) {
    throw agent::ToolError(
        fmt::format("there is no kernel {}; {}", clip(kernel, 100), suggest(kernel, names)));
  }
  const tracer::Listing listing = list_kernel(candidate.cubin, kernel);
  std::string text = fmt::format("{} ends at {:#06x}.\n", kernel,
                                 listing.instructions.size() * listing.bytes_each);
  for (std::size_t index = query.from_offset / listing.bytes_each, shown = 0;
       index < listing.instructions.size() && shown < instructions_shown; ++index) {
    const std::size_t offset = index * listing.bytes_each;
    if (query.to_offset && offset > *query.to_offset) break;
    if (listing.instructions[index].empty()) continue;
    text += fmt::format("{:#06x} {}\n", offset, listing.instructions[index]);
    ++shown;
  }
  return text;
}

std::string query_trace(const Answer& answer, const Answer& seed, const agent::TraceQuery& query) {
  const std::string shape = choose_shape(answer, query.shape);
  const tracer::Trace& trace =
      find_trace(query.of_reference ? seed : answer, shape, query.of_reference);
  const tracer::Filter filter{from_name<tracer::Role>(query.role), query.phase, query.block,
                              query.from_microseconds, query.to_microseconds};
  if (!query.role.empty() && !filter.role) {
    throw agent::ToolError(
        fmt::format("the roles are: {}", fmt::join(names(tracer::Role{}), ", ")));
  }
  try {
    check_filter(trace, filter);
  } catch (const InputError& error) {
    throw agent::ToolError(error.what());
  }
  const tracer::Explanation explanation = explain(trace);
  return fmt::format(
      "On {}: {}", shape,
      filter.picks_anything() ? describe_detail(explanation, filter) : describe(explanation));
}

tracer::ExperimentRequest as_request(const agent::ExperimentQuery& query) {
  if (!query.phase.empty()) return {query.phase, query.delay_cycles};
  return {tracer::ExperimentRequest::Lines{query.first_line, query.last_line}, query.delay_cycles};
}

void require_code(const Answer& answer, const agent::ExperimentQuery& query) {
  if (query.phase.empty()) {
    require_lines(answer, as_request(query));
  } else {
    require_phase(answer, query.phase);
  }
}

std::string compare_traces(const Answer& answer, const Answer& other, bool with_reference,
                           const std::string& shape) {
  const std::string chosen = choose_shape(answer, shape);
  const tracer::Explanation first = explain(find_trace(answer, chosen, false));
  const tracer::Explanation second = explain(find_trace(other, chosen, with_reference));
  return fmt::format("On {}: {}", chosen,
                     describe(find_difference(first, second), "yours",
                              with_reference ? other.reference : "the other"));
}

}  // namespace tuner::harness
