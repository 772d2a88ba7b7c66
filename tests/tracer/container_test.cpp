#include "tracer/nvidia/binary/container.hpp"

#include <random>

#include "harness/build/toolchain.hpp"
#include "platform/errors.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cubins.hpp"

namespace tuner::test {
namespace {

using namespace tracer;
using namespace tracer::nvidia;
using Packing = Container::Entry::Packing;

constexpr const char* two_kernels =
    R"(extern "C" __global__ void twice(float* x) { x[threadIdx.x] *= 2; })";

/// Holds cubins for sm_80 and sm_90a, and PTX.
Bytes build(const std::string& kind, const std::string& compression) {
  const auto built = harness::Toolchain("sm_90a").build(
      {.files = {{"k.cu", two_kernels}},
       .arguments = {kind, "-Xcompiler=-fPIC", "-gencode=arch=compute_80,code=sm_80",
                     "-gencode=arch=compute_80,code=compute_80", "-Xfatbin=-compress-all",
                     "--compress-mode=" + compression, "k.cu", "-o", "product"},
       .outputs = {"product"},
       .deadline = std::chrono::minutes(2)});
  return read_file(std::get<Path>(built) / "product");
}

TEST_CASE("cubins are found in fatbins and libraries, however they are packed") {
  const Cubin alone = compile(two_kernels);
  for (const auto& [kind, compression, packing] :
       {std::tuple("-fatbin", "none", Packing::plain), std::tuple("-fatbin", "speed", Packing::lz4),
        std::tuple("-shared", "size", Packing::zstd)}) {
    const Container container(build(kind, compression));
    REQUIRE(container.entries().size() == 2);
    const auto hopper = std::ranges::find(container.entries(), 90U, &Container::Entry::sm_version);
    REQUIRE(hopper != container.entries().end());
    CHECK(hopper->packing == packing);
    const Cubin cubin = container.unpack(*hopper);
    CHECK(cubin.code(cubin.kernels().at(0)) == alone.code(alone.kernels().at(0)));
  }
  CHECK(Container(alone.bytes()).entries().at(0).sm_version == 90);
  CHECK(Container(read_file("/bin/sh")).entries().empty());
}

TEST_CASE("cubins are found in object files and static libraries") {
  for (const char* kind : {"-c", "-dc", "-lib"}) {
    INFO(kind);
    const Container container(build(kind, "size"));
    REQUIRE(container.entries().size() == 2);
    CHECK(container.unpack(container.entries()[0]).kernels().at(0).name == "twice");
  }
  const Bytes library = build("-lib", "size");
  CHECK_THROWS_AS(Container(library.substr(0, library.size() - 100)), InputError);
}

TEST_CASE("a fatbin is found among a program's other data, and a look-alike is passed over") {
  const Bytes fatbin = build("-fatbin", "size");
  const std::string host = R"cpp(asm(".section .lrodata, \"a\"\n.incbin \"data\"\n.text");)cpp";
  const auto object_with = [&](const Bytes& data) {
    const auto built =
        harness::Toolchain("sm_90a").build({.files = {{"host.cpp", host}, {"data", data}},
                                            .arguments = {"-c", "host.cpp", "-o", "product"},
                                            .outputs = {"product"},
                                            .deadline = std::chrono::minutes(2)});
    return Container(read_file(std::get<Path>(built) / "product"));
  };
  const Bytes header = fatbin.substr(0, 16);
  const Container container = object_with("a name" + header + fatbin + "more" + header);
  REQUIRE(container.entries().size() == 2);
  CHECK(container.unpack(container.entries()[0]).kernels().at(0).name == "twice");
  CHECK(object_with(fatbin.substr(0, fatbin.size() - 1)).entries().empty());
}

TEST_CASE("PTX is told apart from machine code") {
  CHECK(Container(build("-fatbin", "size")).holds_ptx());
  CHECK_FALSE(Container(compile(two_kernels).bytes()).holds_ptx());
  const Container text("// made by hand\n/* .target */\n.version 8.0\n");
  CHECK((text.holds_ptx() && text.entries().empty()));
  CHECK_THROWS_AS(Container("// .version 8.0"), InputError);
  CHECK_THROWS_AS(Container(""), InputError);
}

TEST_CASE("an image is read from its address alone") {
  const Bytes fatbin = build("-fatbin", "size");
  struct Wrapper {
    std::uint32_t magic = 0x466243b1;
    std::uint32_t version = 1;
    const void* fatbin = nullptr;
  };
  const Wrapper wrapper{.fatbin = fatbin.data()};
  CHECK(Container::size_in_memory(fatbin.data()) == fatbin.size());
  CHECK(Container::size_in_memory(&wrapper) == fatbin.size());
  CHECK(Container::from_memory(&wrapper).entries().size() == 2);

  const Cubin cubin = compile(two_kernels);
  CHECK_FALSE(Container::size_in_memory(cubin.bytes().data()));
  CHECK(Container::from_memory(cubin.bytes().data()).entries().at(0).packed_bytes ==
        cubin.bytes().size());
  CHECK(Container::from_memory(".version 8.0").holds_ptx());
  const Wrapper empty;
  CHECK_THROWS_AS(Container::from_memory(&empty), InputError);
}

TEST_CASE("a damaged fatbin is an input error, whatever the damage") {
  const Bytes whole = build("-fatbin", GENERATE("speed", "size"));
  std::mt19937 random(4);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    Bytes bytes = whole;
    bytes[random() % (trial % 2 == 0 ? 128 : bytes.size())] = static_cast<char>(random());
    if (trial % 10 == 0) bytes.resize(random() % bytes.size());
    try {
      const Container container(bytes);
      for (const Container::Entry& entry : container.entries()) container.unpack(entry);
    } catch (const InputError&) {
      ++refused;
    }
  }
  CHECK(refused > 200);
}

}  // namespace
}  // namespace tuner::test
