#include "harness/launches/launch_sequence.hpp"

#include "harness/launches/plan_json.hpp"

namespace tuner::harness {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Place, buffer, offset_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Relocation, at, target)

// NOLINTBEGIN(misc-use-internal-linkage): nlohmann::json finds these by ADL.
void to_json(Json& json, const HostBytes& value) { TUNER_WRITE(bytes, addresses); }

void from_json(const Json& json, HostBytes& value) {
  TUNER_READ(bytes, addresses);
  for (const Relocation& each : value.addresses) {
    if (each.at > value.bytes.size() || value.bytes.size() - each.at < sizeof(std::uint64_t)) {
      throw InputError("an address lies outside its argument");
    }
  }
}

void to_json(Json& json, const StepArgument& value) {
  std::visit([&](const auto& argument) { json = argument; }, value);
}

void from_json(const Json& json, StepArgument& value) {
  if (json.contains("chip")) {
    value = Chip{};
  } else if (json.contains("box")) {
    value = json.get<TensorMap>();
  } else {
    value = json.get<HostBytes>();
  }
}
// NOLINTEND(misc-use-internal-linkage)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelStep, binary, kernel, grid, block, cluster, shared_bytes,
                                   cooperative, overlaps_previous, function_attributes, arguments)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FillStep, to, value, element_bytes, elements)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CopyStep, to, from, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UploadStep, to, data)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Variable, name, binary, symbol)

namespace {

Step read_step(const Json& json) {
  if (json.contains("kernel")) return json.get<KernelStep>();
  if (json.contains("from")) return json.get<CopyStep>();
  if (json.contains("data")) return json.get<UploadStep>();
  auto fill = json.get<FillStep>();
  if (fill.element_bytes != 1 && fill.element_bytes != 2 && fill.element_bytes != 4) {
    throw InputError("a memset's elements must have 1, 2 or 4 bytes");
  }
  return fill;
}

StepArgument as_step_argument(const Argument& argument) {
  if (const auto* scalar = std::get_if<Scalar>(&argument)) return HostBytes{scalar->bytes};
  if (const auto* map = std::get_if<TensorMap>(&argument)) return *map;
  if (const auto* pointer = std::get_if<Pointer>(&argument)) {
    return HostBytes{std::vector<std::uint8_t>(sizeof(std::uint64_t)), {{0, {pointer->buffer}}}};
  }
  return Chip{};
}

struct PlaceVisitor {
  const std::function<void(Place&)>& change;

  void operator()(HostBytes& data) const {
    for (Relocation& each : data.addresses) change(each.target);
  }
  void operator()(KernelStep& step) const {
    for (StepArgument& argument : step.arguments) {
      if (auto* data = std::get_if<HostBytes>(&argument)) (*this)(*data);
    }
  }
  void operator()(FillStep& step) const { change(step.to); }
  void operator()(CopyStep& step) const {
    change(step.to);
    change(step.from);
  }
  void operator()(UploadStep& step) const {
    change(step.to);
    (*this)(step.data);
  }
};

}  // namespace

std::set<std::string> LaunchSequence::kernel_names() const {
  std::set<std::string> names;
  for (const Step& step : steps) {
    if (const auto* launch = std::get_if<KernelStep>(&step)) names.insert(launch->kernel);
  }
  return names;
}

void LaunchSequence::for_each_place(const std::function<void(Place&)>& change) {
  for (Step& step : steps) std::visit(PlaceVisitor{change}, step);
}

void LaunchSequence::for_each_binary(const std::function<void(std::size_t&)>& change) {
  for (Step& step : steps) {
    if (auto* launch = std::get_if<KernelStep>(&step)) change(launch->binary);
  }
  for (Variable& variable : variables) change(variable.binary);
}

LaunchSequence sequence_of(const Plan& plan) {
  LaunchSequence sequence{{}, plan.scratch};
  for (Scratch& scratch : sequence.scratch) {
    if (!std::exchange(scratch.zeroed, false)) continue;
    sequence.steps.emplace_back(FillStep{{scratch.name}, 0, 1, scratch.bytes});
  }
  for (const Launch& launch : plan.launches) {
    KernelStep step{
        0, launch.kernel, launch.grid, launch.block, launch.cluster, launch.shared_bytes};
    step.overlaps_previous = launch.overlaps_previous;
    std::ranges::transform(launch.arguments, std::back_inserter(step.arguments), as_step_argument);
    sequence.steps.emplace_back(std::move(step));
  }
  return sequence;
}

void to_json(Json& json, const LaunchSequence& value) {
  TUNER_WRITE(scratch, variables);
  Json& steps = json["steps"] = Json::array();
  for (const Step& step : value.steps) {
    std::visit([&](const auto& each) { steps.push_back(each); }, step);
  }
}

void from_json(const Json& json, LaunchSequence& value) {
  TUNER_READ(scratch, variables);
  for (const Json& step : json.at("steps")) value.steps.push_back(read_step(step));
}

}  // namespace tuner::harness
