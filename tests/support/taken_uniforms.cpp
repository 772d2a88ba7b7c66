#include "tests/support/taken_uniforms.hpp"

#include "tests/support/cubins.hpp"
#include "tracer/nvidia/isa/encoder.hpp"
#include "tracer/nvidia/rewrite/insert.hpp"

namespace tuner::test {

tracer::nvidia::Cubin with_uniforms_taken(const tracer::nvidia::Cubin& cubin,
                                          std::uint32_t spared) {
  using namespace tracer::nvidia;
  std::vector<Word> moves;
  for (std::uint32_t number = spared; number < generations::hopper.uniform_registers; ++number) {
    moves.push_back(sass::move(sass::Uniform{number}, 0));
  }
  const Insertions insertions{{{0, tracer::Site::Arrivals::from_above}, moves}};
  Cubin grown = cubin;
  for (const auto& [name, code] : decode(cubin)) {
    grown = Cubin(insert_code(grown, *grown.find_kernel(name), code, insertions).cubin);
  }
  return grown;
}

}  // namespace tuner::test
