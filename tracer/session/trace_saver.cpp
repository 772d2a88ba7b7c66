#include "tracer/session/trace_saver.hpp"

#include "platform/timed_step.hpp"
#include "tracer/trace/trace_file.hpp"

namespace tuner::tracer {

void TraceSaver::save_trace(const TracedProgram& program, std::size_t number) {
  last_ = std::async(std::launch::async,
                     [file = folder_.path() / program.index.files.at(number),
                      trace = program.traces.at(number), previous = std::move(last_)]() mutable {
                       std::future<void> earlier = std::move(previous);
                       const std::string text = [&] {
                         const TimedStep step("background: encode a trace");
                         return write_trace(trace);
                       }();
                       earlier.get();
                       write_file(file, text);
                     });
}

void TraceSaver::save_index(const TraceIndex& index) {
  last_ = std::async(std::launch::async, [this, index, previous = std::move(last_)]() mutable {
    std::exchange(previous, {}).get();
    folder_.save_index(index);
  });
}

void TraceSaver::finish() {
  const TimedStep step("end: await the files");
  std::exchange(last_, std::async(std::launch::deferred, [] {})).get();
}

}  // namespace tuner::tracer
