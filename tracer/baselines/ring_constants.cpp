#include "tracer/baselines/ring_constants.hpp"

#include "platform/errors.hpp"
#include "tracer/nvidia/binary/symbols.hpp"

namespace tuner::tracer::nvidia::ptx {

Bytes with_rings(const Cubin& cubin, const RingLayout& rings) {
  Elf elf = cubin.elf();
  for (const Symbol& symbol : read_symbols(cubin.elf())) {
    if (symbol.name != ring_constants_name) continue;
    const std::uint64_t offset =
        elf.section(symbol.entry.st_shndx).sh_offset + symbol.entry.st_value;
    elf.update<RingConstants>(offset, [&](RingConstants& constants) {
      constants = {.address = rings.address,
                   .rings = rings.rings,
                   .ring_bytes = rings.ring_bytes,
                   .slot_bits = rings.ring_bytes - slot_bytes(ProbeKind::pipeline)};
    });
    return std::move(elf).release();
  }
  throw InputError("ptxas left none of its probes");
}

}  // namespace tuner::tracer::nvidia::ptx
