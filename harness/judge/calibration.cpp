#include "harness/judge/calibration.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "platform/json.hpp"

namespace tuner::harness {
namespace {

/// Fills an output (the first tensor) without computing it. The second holds the expected values.
using WrongKernel = std::function<void(const DeviceTensor&, const DeviceTensor&)>;

Accuracy check_wrong_kernel(Workspace& workspace, const WrongKernel& wrong_kernel, double bound) {
  for (std::size_t index = 0; index < workspace.expected().size(); ++index) {
    wrong_kernel(workspace.outputs(Side::candidate)[index], workspace.expected()[index]);
  }
  return workspace.compare(Side::candidate, workspace.expected(), bound);
}

[[noreturn]] void fail_own_test(const CaseState& state, const Distribution& distribution,
                                const std::string& reason) {
  throw InputError(fmt::format("the task fails its own test on {}, with {} inputs: {}",
                               state.subject.label, distribution.name, reason));
}

/// Writes outside the declared outputs would never be compared. This check must precede the oracle,
/// which may be the same kernel.
void require_no_stray_write(CaseState& state, const Distribution& distribution) {
  // The reference may be slow, so this wait has no deadline, unlike a candidate's.
  runtime().synchronize_all();
  if (const auto breach = state.workspace.find_stray_write({}, Side::reference)) {
    fail_own_test(state, distribution,
                  fmt::format("of its reference, {}. In the plug-in, give each tensor its whole "
                              "size, and list all that are written as outputs",
                              *breach));
  }
}

/// Reruns the reference with large values in the guard bands. Their usual NaNs can hide a read past
/// a tensor's end, since `fmaxf` and comparisons drop NaNs. The expected outputs must be computed.
void require_no_stray_read(JobContext& context, CaseState& state,
                           const Distribution& distribution) {
  constexpr unsigned char large_in_every_type = 0x7b;
  Workspace& workspace = state.workspace;
  workspace.set_guards(Side::reference, large_in_every_type);
  workspace.reset_outputs(Side::reference);
  state.reference->enqueue({});
  workspace.set_guards(Side::reference, poison);
  runtime().synchronize_all();
  if (workspace.compare(Side::reference, workspace.expected(), context.job.tolerance).complaint) {
    fail_own_test(state, distribution,
                  "its reference gives another result once the memory around its tensors has "
                  "changed. In the plug-in, give each tensor its whole size");
  }
}

/// Returns the reference's worst error against the oracle. Each is a check on the other.
double reference_error(JobContext& context, CaseState& state, const Distribution& distribution) {
  Workspace& workspace = state.workspace;
  context.set(state, *state.reference, distribution);
  state.reference->enqueue({});
  require_no_stray_write(state, distribution);
  workspace.compute_expected();
  const WrongKernel round_the_answer = [&](const DeviceTensor& output, const DeviceTensor& right) {
    context.check_kernels.convert(output, output.elements(), right, right.elements());
  };
  const bool computes = state.reference->reference().computes_outputs();
  const Accuracy accuracy =
      computes ? workspace.compare(Side::reference, workspace.expected(), context.job.tolerance)
               : check_wrong_kernel(workspace, round_the_answer, context.job.tolerance);
  if (accuracy.complaint) {
    const bool is_unwritten = accuracy.complaint->find("never written") != std::string::npos;
    fail_own_test(
        state, distribution,
        fmt::format("of {}, {}{}", computes ? "its reference" : "its oracle's answer, once rounded",
                    *accuracy.complaint,
                    is_unwritten ? ". An output that is read, or written only in part, must be "
                                   "listed as an input too"
                                 : ""));
  }
  if (computes) require_no_stray_read(context, state, distribution);
  return accuracy.worst_error;
}

/// The workspace must hold the expected outputs for inputs of the timed distribution.
void require_wrong_kernels_to_fail(JobContext& context, CaseState& state, double bound) {
  using Output = const DeviceTensor&;
  CheckKernels& check_kernels = context.check_kernels;
  Stream stream = context.queue.stream();
  std::vector<std::pair<std::string, WrongKernel>> wrong_kernels{
      {"writes zeros", [&](Output output, Output) { output.set(0, stream); }},
      {"writes one constant",
       [&](Output output, Output right) {
         check_kernels.convert(output, output.elements(), right, 1);
       }},
      {"skips the last element", [&](Output output, Output right) {
         output.set(state.workspace.poison_for(output, Side::candidate), stream);
         check_kernels.convert(output, output.elements() - 1, right, right.elements());
       }}};
  for (const DeviceTensor& input : state.workspace.inputs()) {
    if (input.elements() == 0) continue;
    wrong_kernels.emplace_back("copies " + input.name(), [&](Output output, Output) {
      check_kernels.convert(output, output.elements(), input, input.elements());
    });
  }
  wrong_kernels.emplace_back("leaves its outputs as they were", [&](Output, Output) {
    state.workspace.reset_outputs(Side::candidate);
  });
  // A single-element output is always a constant, so that wrong kernel would always pass.
  const bool is_scalar =
      state.workspace.expected().size() == 1 && state.workspace.expected().front().elements() == 1;
  for (const auto& [description, wrong_kernel] : wrong_kernels) {
    if (is_scalar && description == "writes one constant") continue;
    if (check_wrong_kernel(state.workspace, wrong_kernel, bound).complaint) continue;
    // An expected integer may equal one poison value by chance, so retry with another.
    state.workspace.change_poison();
    if (check_wrong_kernel(state.workspace, wrong_kernel, bound).complaint) continue;
    throw InputError(fmt::format(
        "the task fails its own test on {}: a kernel that only {} would pass. Lower the tolerance, "
        "or change the first of its distributions",
        state.subject.label, description));
  }
}

std::vector<double> calibrate(JobContext& context) {
  const Job& job = context.job;
  const std::vector<Distribution>& distributions = job.method.distributions;
  std::vector<double> bounds(distributions.size());
  // Go backwards, so that the workspace ends with the timed (first) distribution's outputs.
  for (std::size_t index = distributions.size(); index-- > 0;) {
    for (CaseState& state : context.cases) {
      if (!state.subject.scored) continue;
      const double error = reference_error(context, state, distributions[index]);
      for (const DeviceTensor& output : state.workspace.outputs(Side::reference)) {
        bounds[index] =
            std::max(bounds[index], error_bound(job.tolerance, job.method, output.type, error));
      }
    }
  }
  for (CaseState& state : context.cases) {
    if (state.subject.scored) require_wrong_kernels_to_fail(context, state, bounds.front());
  }
  return bounds;
}

}  // namespace

std::vector<double> find_error_bounds(JobContext& context) {
  // A task may gain distributions while its campaign runs.
  const Path memo =
      context.memos / fmt::format("error-bounds-{}.json", context.job.method.distributions.size());
  if (!exists(memo)) write_file(memo, dump(calibrate(context)));
  return parse_json(read_file(memo));
}

}  // namespace tuner::harness
