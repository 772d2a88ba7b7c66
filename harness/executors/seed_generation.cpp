#include "harness/executors/seed_generation.hpp"

#include "harness/sandbox/job_sandbox.hpp"
#include "harness/sandbox/measuring_process.hpp"
#include "harness/task/outage.hpp"
#include "harness/task/python.hpp"
#include "platform/json.hpp"
#include "platform/text.hpp"

namespace tuner::harness {

std::variant<GeneratedSeed, std::string> generate_seed(const Job& job, const Plugin& plugin,
                                                       const LocalGpu& gpu, GpuAccess& access) {
  constexpr const char* seed_file = "seed.json";
  PythonProcess python(python_for_task("seed", job, plugin, gpu));
  Json request{{"file", write_pytorch_sources(plugin, python.folder()).string()}};
  for (const Case& each : job.cases) request["shapes"].push_back(each.shape.by_name);
  announce_other_jobs(python.folder(), access);
  python.send(request);
  const Completion ending =
      finish_in_turn(python.process(), python.folder(), gpu.gpu, access, std::chrono::minutes(10))
          .ending;
  if (!is_there(python.folder() / outage_file) && !is_there(python.folder() / seed_file)) {
    return "torch.compile " + ending.describe() + ": " +
           clip(split(trim(ending.err), "\n").back(), 300);
  }
  require_python_answer(python.folder(), ending, seed_file);
  const Json seed = parse_json(read_file(python.folder() / seed_file));
  if (seed.contains("refusal")) return seed["refusal"].get<std::string>();
  return seed.get<GeneratedSeed>();
}

}  // namespace tuner::harness
