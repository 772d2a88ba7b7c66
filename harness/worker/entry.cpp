#include "harness/worker/entry.hpp"

#include <cstdlib>
#include <span>

#include "harness/device/chip_survey.hpp"
#include "harness/job/worker_protocol.hpp"
#include "harness/judge/judge.hpp"
#include "harness/worker/exercise.hpp"
#include "harness/worker/python_task.hpp"
#include "harness/worker/recorded_task.hpp"
#include "platform/json.hpp"
#include "tracer/runtime/cuda/watcher.hpp"

namespace tuner::harness {
namespace {

namespace protocol = worker_protocol;

TaskLoader task_loader(PythonCallback python) {
  return [python](const Job& job, Queue& queue, CheckKernels& check_kernels) -> const Task& {
    if (python != nullptr) return *make_python_task(python, job, queue).release();
    if (!is_there(protocol::plugin_file)) {
      return *make_recorded_task(job, queue, check_kernels).release();
    }
    const SharedLibrary plugin(absolute(Path(protocol::plugin_file)));
    return *plugin.function<decltype(tuner_task_v1)>("tuner_task_v1")();
  };
}

[[noreturn]] void end_exercise() {
  write_file(protocol::exercised_file, "");
  // Use exit, not _Exit: a profiler writes its report from an exit handler.
  std::exit(0);
}

/// Exits without clean-up: destroying a GPU context is slow, and after a hang it never finishes.
[[noreturn]] void serve(std::span<char*> arguments, PythonCallback python) {
  const std::string_view verb = arguments.size() > 1 ? arguments[1] : "";
  if (verb == "describe") {
    if (runtime().has_no_driver()) std::_Exit(protocol::no_driver_status);
    Gpu gpu = runtime().open();
    gpu.driver = runtime().driver_release().value_or(gpu.driver);
    write_file(protocol::gpu_file, dump(gpu));
    write_file(protocol::gpu_count_file, std::to_string(runtime().count_gpus()));
    std::_Exit(0);
  }
  if (verb == "sample") {
    runtime().open();
    tracer::PcSampler sampler{
        SharedLibrary(arguments.size() > 2 ? arguments[2] : tracer::Watcher::cupti_name())};
    sampler.start();
    std::_Exit(0);
  }
  if (verb == "survey") {
    write_file(protocol::survey_file, dump(survey_chip()));
    std::_Exit(0);
  }
  if (verb == "health") {
    require_health();
    std::_Exit(0);
  }
  if (verb == "exercise" && arguments.size() >= 4) {
    exercise(read_job("."), task_loader(python), arguments[2], arguments[3],
             {arguments.begin() + 4, arguments.end()});
    end_exercise();
  }
  if (verb == "outer-blocks" && arguments.size() == 5) {
    exercise_outer_blocks(read_job("."), task_loader(python), arguments[2],
                          std::stoul(arguments[3]), std::stoul(arguments[4]));
    end_exercise();
  }
  if (verb != "answer" || arguments.size() != 5) std::_Exit(2);
  Judge judge(read_job("."), task_loader(python), {arguments[2], arguments[3]}, arguments[4]);
  judge.answer([](const Answer& answer) { write_file(protocol::answer_file, dump(answer)); });
  std::_Exit(0);
}

}  // namespace
}  // namespace tuner::harness

// NOLINTNEXTLINE(bugprone-exception-escape): if the reason cannot be written, aborting says enough.
void tuner_worker_main(int count, char** arguments, tuner::harness::PythonCallback python) {
  try {
    tuner::harness::serve({arguments, static_cast<std::size_t>(count)}, python);
  } catch (const std::exception& error) {
    tuner::write_file(tuner::harness::outage_file, error.what());
    const bool bad_task = dynamic_cast<const tuner::InputError*>(&error) != nullptr;
    std::_Exit(bad_task ? tuner::harness::bad_task_status : 1);
  }
}
