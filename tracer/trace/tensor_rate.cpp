#include "tracer/trace/tensor_rate.hpp"

#include <array>
#include <string_view>

#include "platform/text.hpp"

namespace tuner::tracer {
namespace {

/// The H20 does 148 dense 16-bit TFLOP/s on 78 SMs, a quarter of an H100's rate per SM and cycle.
/// No other sm_80 or sm_90 GPU has exactly 78 SMs.
constexpr double h20_slowdown = 4;
constexpr std::uint32_t h20_sms = 78;

struct Model {
  std::string_view name;  ///< A prefix of a word in the GPU's name: "H20" in "H20-3e".
  double slowdown = 1;
};

/// The first match wins, so H200 must precede H20. A GPU that is not listed may be slower: the CMP
/// 170HX is an sm_80, and GeForce cards run sm_80 code.
constexpr auto models = std::to_array<Model>({{"A100"},
                                              {"A800"},
                                              {"AX800"},
                                              {"A30"},
                                              {"H100"},
                                              {"H200"},
                                              {"H800"},
                                              {"GH200"},
                                              {"H20", h20_slowdown}});

}  // namespace

std::optional<double> tensor_slowdown(const Trace& trace) {
  if (trace.gpu.empty()) return trace.schedule && trace.schedule->sms == h20_sms ? h20_slowdown : 1;
  for (const std::string_view word : split(trace.gpu, " ")) {
    for (const Model& model : models) {
      if (word.starts_with(model.name)) return model.slowdown;
    }
  }
  return std::nullopt;
}

}  // namespace tuner::tracer
