#include "tracer/baselines/ptxas.hpp"

#include <fmt/core.h>

#include "platform/errors.hpp"
#include "platform/process/process.hpp"
#include "platform/text.hpp"

namespace tuner::tracer::nvidia::ptx {
namespace {

constexpr auto deadline = std::chrono::minutes(1);

std::string_view target_of(std::string_view module) {
  const std::size_t start = module.find("sm_", module.find(".target"));
  if (start == std::string_view::npos) throw InputError("its PTX names no target");
  return module.substr(start, module.find_first_not_of("0123456789af", start + 3) - start);
}

}  // namespace

Cubin assemble(const std::string& module, const std::string& kernel, const Path& ptxas,
               std::optional<std::uint32_t> most_registers) {
  const TemporaryFolder folder;
  write_file(folder.path() / "probed.ptx", module);
  Command command{.program = ptxas,
                  .arguments = {fmt::format("-arch={}", target_of(module)), "-m64", "-lineinfo",
                                "--entry=" + kernel, "probed.ptx", "-o", "probed.cubin"},
                  .folder = folder.path(),
                  .deadline = deadline};
  if (most_registers) command.arguments.push_back(fmt::format("-maxrregcount={}", *most_registers));
  const Completion result = run(command);
  if (!result.succeeded()) {
    throw InputError(
        fmt::format("ptxas {}: {}", result.describe(), printable(clip(trim(result.err), 500))));
  }
  return Cubin(read_file(folder.path() / "probed.cubin"));
}

}  // namespace tuner::tracer::nvidia::ptx
