#include "tracer/nvidia/decode/nvdisasm.hpp"

#include <fmt/format.h>

#include "platform/errors.hpp"
#include "platform/process/process.hpp"
#include "platform/text.hpp"
#include "tracer/nvidia/decode/listing_cache.hpp"

namespace tuner::tracer::nvidia {

namespace {

constexpr std::uint32_t oldest_in_cuda_13 = 75;

Bytes readable_copy(const Cubin& cubin) {
  // With life ranges, nvdisasm 13 rejects a count of 255. Such a kernel uses nothing above R252.
  Elf elf(cubin.with_register_counts_at_most(254));
  if (cubin.sm_version() < oldest_in_cuda_13 || elf.header().e_ident[EI_ABIVERSION] >= 8) {
    return elf.bytes();
  }
  // nvdisasm 13 prints no life ranges under CUDA 12's header, which cuBLAS's fastest GEMMs have.
  elf.update<Elf64_Ehdr>(0, [&](Elf64_Ehdr& header) {
    header.e_ident[EI_OSABI] = 0x41;
    header.e_ident[EI_ABIVERSION] = 8;
    header.e_version = EV_CURRENT;
    header.e_flags = 0x6000004 | cubin.sm_version() << 8;
  });
  return elf.bytes();
}

}  // namespace

Path nvdisasm_for(std::uint32_t sm_version, const Path& nvdisasm) {
  if (sm_version >= oldest_in_cuda_13) return nvdisasm;
  const Path toolkits = nvdisasm.parent_path().parent_path().parent_path();
  for (const char* toolkit : {"cu12", "cuda-12"}) {
    Path older = toolkits / toolkit / "bin/nvdisasm";
    std::error_code unreadable;
    if (exists(older, unreadable)) return older;
  }
  throw Unavailable(fmt::format(
      "code for sm_{} needs the nvdisasm of CUDA 12; run `install-nvidia --cuda-12`, which is in "
      "tuner's scripts or libexec folder and needs no root",
      sm_version));
}

std::string disassemble(const Cubin& cubin, const std::set<std::uint32_t>& functions,
                        std::vector<std::string> options, const Path& nvdisasm) {
  if (functions.empty()) return {};
  const Bytes readable = readable_copy(cubin);
  const Path program = nvdisasm_for(cubin.sm_version(), nvdisasm);
  options.insert(options.end(),
                 {"-c", "-fun", fmt::format("{}", fmt::join(functions, ",")), "module.cubin"});
  return ListingCache::find_or_run(program, options, readable, [&] {
    const TemporaryFolder folder;
    write_file(folder.path() / "module.cubin", readable);
    Completion listing = run({.program = program,
                              .arguments = options,
                              .folder = folder.path(),
                              .deadline = std::chrono::minutes(5),
                              .output_limit_bytes = std::size_t{1} << 31});
    if (!listing.succeeded()) {
      throw InputError(
          fmt::format("nvdisasm {}: {}", listing.describe(), clip(trim(listing.err), 500)));
    }
    return std::move(listing.out);
  });
}

}  // namespace tuner::tracer::nvidia
