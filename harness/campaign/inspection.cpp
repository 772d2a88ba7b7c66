#include "harness/campaign/inspection.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/campaign/feedback.hpp"
#include "harness/machine/toolkit.hpp"
#include "platform/errors.hpp"
#include "platform/text.hpp"
#include "tracer/amd/body.hpp"
#include "tracer/isa/nvidia/decoder.hpp"
#include "tracer/report/detail_text.hpp"
#include "tracer/report/difference_text.hpp"
#include "tracer/report/text.hpp"
#include "tracer/splice/probed_kernel.hpp"

namespace tuner::harness {
namespace {

constexpr std::size_t instructions_shown = 400;
constexpr const char* built_elsewhere =
    "this project is built only where it runs, by `submit` or `sweep`";

const Entrant& require_built(const Built& built) {
  if (const auto* failed = std::get_if<Answer>(&built)) {
    throw InputError(fmt::format("{}: {}", name_of(failed->verdict), failed->reason));
  }
  const auto& entrant = std::get<Entrant>(built);
  if (entrant.cubin.empty()) throw InputError(built_elsewhere);
  return entrant;
}

tracer::Listing list_kernel(const Bytes& binary, const std::string& kernel) {
  if (tracer::amd::is_code_object(binary)) {
    const tracer::amd::CodeObject object(binary);
    return listing_of(decode_kernel(object, *object.find_kernel(kernel)));
  }
  const tracer::Cubin cubin(binary);
  return listing_of(decode(cubin, *cubin.find_kernel(kernel), require_cuda_tool("nvdisasm")));
}

std::string choose_shape(const Answer& answer, const std::string& asked) {
  if (answer.verdict != Verdict::correct) {
    throw InputError("that iteration failed, so it has no trace");
  }
  if (asked.empty()) return weakest_shape(answer, answer, "").shape;
  if (std::ranges::count(answer.times, asked, &ShapeTimes::shape) != 0) return asked;
  std::vector<std::string> shapes;
  std::ranges::transform(answer.times, std::back_inserter(shapes), &ShapeTimes::shape);
  throw InputError(fmt::format("there is no shape {}; choose from: {}", clip(asked, 80),
                               fmt::join(shapes, "; ")));
}

/// Of several launches, the longest.
const tracer::Trace& find_trace(const Answer& answer, const std::string& shape, bool of_reference) {
  const tracer::Trace* longest = nullptr;
  for (const ShapeTrace& each : answer.traces) {
    if (each.shape != shape || each.of_reference != of_reference) continue;
    if (longest == nullptr || each.trace.span_ns > longest->span_ns) longest = &each.trace;
  }
  if (longest == nullptr) {
    throw InputError(fmt::format("there is no such trace on {}. {}", shape,
                                 fmt::join(answer.tracing_problems, "; ")));
  }
  return *longest;
}

}  // namespace

std::string describe_build(const Built& built) {
  if (const auto* failed = std::get_if<Answer>(&built)) {
    return fmt::format("{}: {}", name_of(failed->verdict), failed->reason);
  }
  const auto& entrant = std::get<Entrant>(built);
  if (entrant.cubin.empty()) return built_elsewhere;
  std::string text = "It compiles, and its plans are sound.\n";
  for (const std::string_view line : split_lines(entrant.log)) {
    const auto has = [&](std::string_view part) {
      return line.find(part) != std::string_view::npos;
    };
    if (!has("bytes gmem") && !has("Compile time") && !has("Compiling entry")) {
      text += fmt::format("{}\n", line);
    }
  }
  for (const Launch& launch : entrant.plans.front().launches) {
    text += fmt::format(
        "On the first shape, {} has {} blocks of {} threads, with {} bytes of dynamic shared "
        "memory.\n",
        launch.kernel, std::uint64_t{launch.grid.x} * launch.grid.y * launch.grid.z,
        std::uint64_t{launch.block.x} * launch.block.y * launch.block.z, launch.shared_bytes);
  }
  return text;
}

std::string disassemble(const Built& built, const agent::CodeQuery& query) {
  const Entrant& entrant = require_built(built);
  const std::string& kernel =
      query.kernel.empty() ? entrant.plans.front().launches.front().kernel : query.kernel;
  if (const auto names = kernel_names(entrant.cubin); std::ranges::count(names, kernel) == 0) {
    throw InputError(
        fmt::format("there is no kernel {}; {}", clip(kernel, 100), suggest(kernel, names)));
  }
  const tracer::Listing listing = list_kernel(entrant.cubin, kernel);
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
    throw InputError(fmt::format("the roles are: {}", fmt::join(names(tracer::Role{}), ", ")));
  }
  check_filter(trace, filter);
  const tracer::Explanation explanation = explain(trace);
  return fmt::format(
      "On {}: {}", shape,
      filter.picks_anything() ? describe_detail(explanation, filter) : describe(explanation));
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
