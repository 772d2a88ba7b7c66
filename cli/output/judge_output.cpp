#include "cli/output/judge_output.hpp"

#include <fmt/core.h>

#include "platform/errors.hpp"
#include "platform/storage/outputs.hpp"
#include "tracer/trace/trace_folder.hpp"

namespace tuner::cli {

void check_judge_output(const Path& folder) {
  for (const Path& each : {folder, folder / "reference"}) {
    if (tracer::TraceFolder::holds_traces(each)) {
      throw InputError(fmt::format("{} already holds traces", each.string()));
    }
    // A trace is named like 001-KERNEL.jsonl, and the kernels are not known yet.
    std::vector<std::string> names;
    std::error_code absent;
    for (const Path& file : std::filesystem::directory_iterator(each, absent)) {
      const std::string name = file.filename();
      if (name.find_first_not_of("0123456789") == 3 && name[3] == '-' && name.ends_with(".jsonl")) {
        names.push_back(name);
      }
    }
    require_free(each, names);
  }
}

}  // namespace tuner::cli
