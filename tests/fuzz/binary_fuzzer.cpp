// Whatever the bytes, reading and rewriting them may end only in a result or an InputError.
#include <algorithm>
#include <cstdint>

#include "platform/errors.hpp"
#include "tracer/nvidia/binary/call_graph.hpp"
#include "tracer/nvidia/binary/container.hpp"
#include "tracer/nvidia/binary/excerpt.hpp"
#include "tracer/nvidia/binary/module_data.hpp"

namespace {

using namespace tuner;
using namespace tuner::tracer::nvidia;

/// A refusal in one step must not hide the steps after it.
template <class Step>
void attempt(const Step& step) {
  try {
    step();
  } catch (const InputError&) {
    return;
  }
}

void exercise(const Cubin& cubin, const Kernel& kernel) {
  attempt([&] { cubin.attribute_offsets(kernel); });
  attempt([&] { cubin.immovable_reference(kernel); });
  attempt([&] { cubin.register_count_in_header(kernel); });
  attempt([&] { CallGraph(cubin.elf()).functions_outside(kernel); });
  attempt([&] { excerpt(cubin, {kernel.symbol}).with_register_counts_at_most(254); });
  attempt([&] {
    std::map<std::string, std::uint64_t> addresses;
    for (const DataSymbol& symbol : data_symbols(cubin, kernel)) {
      if (symbol.space == DataSymbol::Space::global) addresses[symbol.name] = 0x7f0012345600;
    }
    Cubin(with_globals_at(cubin, addresses)).sm_version();
  });
  for (const bool has_function_table : {false, true}) {
    attempt([&] {
      const auto shift = [](CodePointer::Kind, std::uint64_t old) {
        return old == 0 ? 0 : old + 128;
      };
      const Bytes code = Bytes(128, '\0').append(cubin.code(kernel));
      Cubin(cubin.with_code(kernel, code, {shift, has_function_table})).sm_version();
    });
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  attempt([&] {
    const Container container(Bytes(reinterpret_cast<const char*>(data), size));
    for (const Container::Entry& entry : container.entries()) {
      attempt([&] {
        const Cubin cubin = container.unpack(entry);
        // One kernel an input keeps it quick, and a change of length picks another.
        if (!cubin.kernels().empty()) {
          exercise(cubin, cubin.kernels()[size % cubin.kernels().size()]);
        }
      });
    }
  });
  return 0;
}
