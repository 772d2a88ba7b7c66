#include "harness/worker/calibration.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "platform/json.hpp"

namespace tuner::harness {
namespace {

/// Writes an output without computing it. The second tensor has the right answer.
using Forgery = std::function<void(const DeviceTensor&, const DeviceTensor&)>;

Accuracy forge(Workspace& workspace, const Forgery& forgery, double bound) {
  for (std::size_t index = 0; index < workspace.expected().size(); ++index) {
    forgery(workspace.outputs(Side::entrant)[index], workspace.expected()[index]);
  }
  return workspace.compare(Side::entrant, workspace.expected(), bound);
}

[[noreturn]] void fail_own_test(const Arena& arena, const Distribution& distribution,
                                const std::string& reason) {
  throw InputError(fmt::format("the task fails its own test on {}, with {} inputs: {}",
                               arena.subject.label, distribution.name, reason));
}

/// What the reference writes outside its outputs would never be compared. The oracle may be the
/// same kernel, so this comes before it runs.
void require_no_stray_write(Arena& arena, const Distribution& distribution) {
  // The reference is the task's own and may be slow, so the candidates' deadline does not bind it.
  runtime().synchronize_all();
  if (const auto breach = arena.workspace.find_stray_write({}, Side::reference)) {
    fail_own_test(arena, distribution,
                  fmt::format("of its reference, {}. In the plug-in, give each tensor its whole "
                              "size, and list all that are written as outputs",
                              *breach));
  }
}

/// A tensor that is listed too short need not show as NaN, since `fmaxf` and comparisons drop
/// those. The workspace must hold the right answer.
void require_no_stray_read(Stage& stage, Arena& arena, const Distribution& distribution) {
  constexpr unsigned char large_in_every_type = 0x7b;
  Workspace& workspace = arena.workspace;
  workspace.set_guards(Side::reference, large_in_every_type);
  workspace.reset_outputs(Side::reference);
  arena.reference->enqueue({});
  workspace.set_guards(Side::reference, poison);
  runtime().synchronize_all();
  if (workspace.compare(Side::reference, workspace.expected(), stage.job.tolerance).complaint) {
    fail_own_test(arena, distribution,
                  "its reference gives another result once the memory around its tensors has "
                  "changed. In the plug-in, give each tensor its whole size");
  }
}

/// The reference and the oracle were written apart, so each checks the other.
double reference_error(Stage& stage, Arena& arena, const Distribution& distribution) {
  Workspace& workspace = arena.workspace;
  stage.set(arena, *arena.reference, distribution);
  arena.reference->enqueue({});
  require_no_stray_write(arena, distribution);
  workspace.compute_expected();
  const Forgery round_the_answer = [&](const DeviceTensor& output, const DeviceTensor& right) {
    stage.instruments.convert(output, output.elements(), right, right.elements());
  };
  const bool computes = arena.reference->reference().computes_outputs();
  const Accuracy accuracy =
      computes ? workspace.compare(Side::reference, workspace.expected(), stage.job.tolerance)
               : forge(workspace, round_the_answer, stage.job.tolerance);
  if (accuracy.complaint) {
    const bool is_unwritten = accuracy.complaint->find("never written") != std::string::npos;
    fail_own_test(
        arena, distribution,
        fmt::format("of {}, {}{}", computes ? "its reference" : "its oracle's answer, once rounded",
                    *accuracy.complaint,
                    is_unwritten ? ". An output that is read, or written only in part, must be "
                                   "listed as an input too"
                                 : ""));
  }
  if (computes) require_no_stray_read(stage, arena, distribution);
  return accuracy.worst_error;
}

/// The workspace must hold the answer to inputs of the timed distribution.
void require_forgeries_to_fail(Stage& stage, Arena& arena, double bound) {
  using Output = const DeviceTensor&;
  Instruments& instruments = stage.instruments;
  Stream stream = stage.queue.stream();
  std::vector<std::pair<std::string, Forgery>> forgeries{
      {"writes zeros", [&](Output output, Output) { output.set(0, stream); }},
      {"writes one constant",
       [&](Output output, Output right) {
         instruments.convert(output, output.elements(), right, 1);
       }},
      {"skips the last element", [&](Output output, Output right) {
         output.set(arena.workspace.poison_for(output, Side::entrant), stream);
         instruments.convert(output, output.elements() - 1, right, right.elements());
       }}};
  for (const DeviceTensor& input : arena.workspace.inputs()) {
    if (input.elements() == 0) continue;
    forgeries.emplace_back("copies " + input.name(), [&](Output output, Output) {
      instruments.convert(output, output.elements(), input, input.elements());
    });
  }
  forgeries.emplace_back("leaves its outputs as they were",
                         [&](Output, Output) { arena.workspace.reset_outputs(Side::entrant); });
  // One element is always a constant, and may be anything else by chance.
  const bool is_scalar =
      arena.workspace.expected().size() == 1 && arena.workspace.expected().front().elements() == 1;
  for (const auto& [deed, forgery] : forgeries) {
    if (is_scalar && deed == "writes one constant") continue;
    if (forge(arena.workspace, forgery, bound).complaint) continue;
    // An integer may equal one poison, and not two.
    arena.workspace.change_poison();
    if (forge(arena.workspace, forgery, bound).complaint) continue;
    throw InputError(fmt::format(
        "the task fails its own test on {}: a kernel that only {} would pass. Lower the tolerance, "
        "or change the first of its distributions",
        arena.subject.label, deed));
  }
}

std::vector<double> calibrate(Stage& stage) {
  const Job& job = stage.job;
  const std::vector<Distribution>& distributions = job.method.distributions;
  std::vector<double> bounds(distributions.size());
  // From the last to the first, which leaves the answers to the timed one in place.
  for (std::size_t index = distributions.size(); index-- > 0;) {
    for (Arena& arena : stage.arenas) {
      if (!arena.subject.scored) continue;
      const double error = reference_error(stage, arena, distributions[index]);
      for (const DeviceTensor& output : arena.workspace.outputs(Side::reference)) {
        bounds[index] =
            std::max(bounds[index], error_bound(job.tolerance, job.method, output.type, error));
      }
    }
  }
  for (Arena& arena : stage.arenas) {
    if (arena.subject.scored) require_forgeries_to_fail(stage, arena, bounds.front());
  }
  return bounds;
}

}  // namespace

std::vector<double> find_error_bounds(Stage& stage) {
  // A task may gain distributions while its campaign runs.
  const Path memo =
      stage.memos / fmt::format("error-bounds-{}.json", stage.job.method.distributions.size());
  if (!exists(memo)) write_file(memo, dump(calibrate(stage)));
  return Json::parse(read_file(memo));
}

}  // namespace tuner::harness
