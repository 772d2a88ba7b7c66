// Whatever the bytes, reading and rewriting them may end only in a result or an InputError.
#include "platform/errors.hpp"
#include "tracer/amd/binary/code_object.hpp"
#include "tracer/amd/binary/offload_bundle.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tuner;
  using namespace tuner::tracer::amd;
  try {
    const Bytes file(reinterpret_cast<const char*>(data), size);
    if (!holds_code_objects(file)) return 0;
    for_each_code_object(file, [&](std::string_view found) {
      const CodeObject object{Bytes(found)};
      if (object.kernels().empty() || object.target() == nullptr) return;
      const Kernel& kernel = object.kernels()[size % object.kernels().size()];
      CodeObject(object.with_code(kernel, Bytes(256, '\0').append(object.code(kernel))))
          .free_address();
    });
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
