#include "harness/job/job.hpp"

#include <fmt/core.h>

#include "harness/launches/plan_json.hpp"

template <>
struct nlohmann::adl_serializer<tuner::Argument> {
  static void to_json(json& to, const tuner::Argument& argument) {
    std::visit([&](const auto& value) { to = value; }, argument);
  }
  static void from_json(const json& from, tuner::Argument& argument) {
    if (from.contains("bytes")) {
      argument = from.get<tuner::Scalar>();
    } else if (from.contains("chip")) {
      argument = tuner::Chip{};
    } else if (from.contains("box")) {
      argument = from.get<tuner::TensorMap>();
    } else {
      argument = from.get<tuner::Pointer>();
    }
  }
};

namespace tuner::inline v1 {

// NOLINTBEGIN(misc-use-internal-linkage): nlohmann::json finds these by ADL.
void to_json(Json& json, const Launch& value) {
  TUNER_WRITE(kernel, grid, block, cluster, shared_bytes, arguments)
  // Stored jobs are found by a hash of this text, so a default is left out.
  if (value.overlaps_previous) TUNER_WRITE(overlaps_previous)
}

void from_json(const Json& json, Launch& value) {
  TUNER_READ(kernel, grid, block, cluster, shared_bytes, arguments);
  TUNER_READ_IF_THERE(overlaps_previous);
}
// NOLINTEND(misc-use-internal-linkage)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, launches, scratch)

}  // namespace tuner::inline v1

namespace tuner::harness {

// NOLINTBEGIN(misc-use-internal-linkage): nlohmann::json finds these by ADL.

void to_json(Json& json, const Case& value) { TUNER_WRITE(label, shape, scored, hidden); }

void from_json(const Json& json, Case& value) {
  TUNER_READ(label, shape, scored);
  TUNER_READ_IF_THERE(hidden);
}

void to_json(Json& json, const BuiltCandidate& value) {
  TUNER_WRITE(plans, source, knobs, ptx, incumbent, language, may_call_libraries);
}

void from_json(const Json& json, BuiltCandidate& value) {
  TUNER_READ(plans, source);
  TUNER_READ_IF_THERE(knobs, ptx, incumbent, language, may_call_libraries);
}

void to_json(Json& json, const ShapeTimes& value) {
  TUNER_WRITE(shape, operations, reference_algorithm, reference, megahertz, weight,
              max_regression_percent);
  json["entrants"] = value.candidates;
  if (!value.reference_choices.empty()) TUNER_WRITE(reference_choices);
  if (value.calls_per_sample != 1) TUNER_WRITE(calls_per_sample);
}

void from_json(const Json& json, ShapeTimes& value) {
  TUNER_READ(shape, operations, reference_algorithm, reference);
  json.at("entrants").get_to(value.candidates);
  TUNER_READ_IF_THERE(megahertz, weight, max_regression_percent, reference_choices,
                      calls_per_sample);
}

void to_json(Json& json, const ShapeProfile& value) {
  TUNER_WRITE(shape, of_reference, text, launches);
}

void from_json(const Json& json, ShapeProfile& value) {
  TUNER_READ(shape, of_reference, text);
  TUNER_READ_IF_THERE(launches);
}

// NOLINTEND(misc-use-internal-linkage)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DistributionTimes, distribution, times, max_regression_percent)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ShapeTrace, shape, of_reference, trace)

void to_json(Json& json, const Gpu& value) {
  json["version"] = 1;
  TUNER_WRITE(name, sm_version, driver, device, megahertz, memory_gigabytes_per_second);
  if (!value.card.empty()) json["card"] = value.card;
  if (value.vendor() == Vendor::amd) json["amd_target"] = value.amd_target;
}

void from_json(const Json& json, Gpu& value) {
  require_version(json, "GPU description", 1);
  TUNER_READ(name, sm_version, driver, device);
  TUNER_READ_IF_THERE(megahertz, memory_gigabytes_per_second, amd_target, card);
}

agent::Candidate GeneratedSeed::candidate() const {
  agent::Candidate made{source, {}};
  for (const agent::Knob& knob : knobs) made.knobs[knob.name] = knob.default_value;
  return made;
}

void to_json(Json& json, const GeneratedSeed& value) {
  TUNER_WRITE(source);
  Json& knobs = json["knobs"] = Json::array();
  for (const agent::Knob& knob : value.knobs) {
    knobs.push_back(
        {{"name", knob.name}, {"values", knob.values}, {"default_value", knob.default_value}});
  }
}

void from_json(const Json& json, GeneratedSeed& value) {
  TUNER_READ(source);
  for (const Json& knob : json.at("knobs")) {
    value.knobs.push_back({knob.at("name"), knob.at("values"), knob.at("default_value"), {}});
  }
}

void to_json(Json& json, const Job& value) {
  json["version"] = 3;
  TUNER_WRITE(key, id, campaign, dtype, cases, tolerance, method, default_knobs,
              launch_timeout_seconds, input_seed, rounds, until_precise, sanitize, tracer,
              trace_reference, depth, times_all_distributions, returns_memos, memos, generates_seed,
              is_sweep);
  json["trace_entrant"] = value.trace_candidate;
  json["entrants"] = value.candidates;
  if (!value.experiments.empty()) json["experiments"] = value.experiments;
  if (value.memory_bytes > 0) TUNER_WRITE(memory_bytes);
}

void from_json(const Json& json, Job& value) {
  require_version(json, "job", 3);
  TUNER_READ(key, id, campaign, dtype, cases, tolerance, launch_timeout_seconds, input_seed, rounds,
             trace_reference, depth);
  json.at("trace_entrant").get_to(value.trace_candidate);
  json.at("entrants").get_to(value.candidates);
  TUNER_READ_IF_THERE(method, default_knobs, until_precise, sanitize, tracer,
                      times_all_distributions, returns_memos, memos, experiments, generates_seed,
                      is_sweep, memory_bytes);
}

void to_json(Json& json, const Answer& value) {
  json["version"] = 2;
  TUNER_WRITE(verdict, reason, reference, worst_error, error_bound, timer, sanitizer, confinement,
              less_trusted, input_seed, hidden_shapes, incumbent, times, traces, profiles,
              tracing_problems, sites_spliced, seconds, chip, other_distributions,
              timed_all_distributions, sharing, memos);
  json["failed_entrant"] = value.failed_candidate;
  if (value.share_of_bound > 0) TUNER_WRITE(share_of_bound);
  if (value.compile_seconds > 0) TUNER_WRITE(compile_seconds);
  if (value.generated_seed) TUNER_WRITE(generated_seed);
  if (!value.launches.empty()) TUNER_WRITE(launches);
  if (!value.points.empty()) TUNER_WRITE(points);
}

void from_json(const Json& json, Answer& value) {
  require_version(json, "answer", 2);
  TUNER_READ(verdict, reason, reference, worst_error, times, traces, tracing_problems,
             sites_spliced, seconds);
  TUNER_READ_IF_THERE(error_bound, timer, sanitizer, confinement, less_trusted, input_seed,
                      hidden_shapes, incumbent, profiles, chip, other_distributions,
                      timed_all_distributions, sharing, memos, compile_seconds, generated_seed,
                      launches, points, share_of_bound);
  json.value("failed_entrant", Json()).get_to(value.failed_candidate);
}

namespace {

Path cubin_path(const Path& folder, std::size_t candidate) {
  return folder / fmt::format("candidate-{}.cubin", candidate);
}

}  // namespace

void write_job(const Job& job, const Path& folder) {
  write_file(folder / "job.json", dump(job));
  for (std::size_t index = 0; index < job.candidates.size(); ++index) {
    write_file(cubin_path(folder, index), job.candidates[index].cubin);
  }
}

Job read_job(const Path& folder) {
  Job job = parse_json(read_file(folder / "job.json"));
  for (std::size_t index = 0; index < job.candidates.size(); ++index) {
    job.candidates[index].cubin = read_file(cubin_path(folder, index));
  }
  return job;
}

Plan parse_plan(const std::string& text) {
  constexpr int deepest_plan = 8;
  try {
    return parse_json(text, deepest_plan);
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("the plan cannot be read: {}", error.what()));
  }
}

}  // namespace tuner::harness
