#include "tracer/nvidia/binary/module_data.hpp"

#include <algorithm>
#include <set>

#include "platform/errors.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cubins.hpp"
#include "tracer/nvidia/binary/symbols.hpp"

namespace tuner::test {
namespace {

using namespace tracer;
using namespace tracer::nvidia;
using Addresses = std::map<std::string, std::uint64_t>;
using Space = DataSymbol::Space;

std::set<std::string> names(const std::vector<DataSymbol>& symbols) {
  std::set<std::string> all;
  for (const DataSymbol& symbol : symbols) all.insert(symbol.name);
  return all;
}

/// So near the end of a 32-bit page that an offset into a variable carries into the upper half.
Addresses made_up_addresses(const Cubin& cubin) {
  Addresses addresses;
  for (const DataSymbol& symbol : data_symbols(cubin, *cubin.find_kernel("uses_all"))) {
    const std::uint64_t page = 0x7f00 + 2 * addresses.size();
    if (symbol.space == Space::global) addresses[symbol.name] = page << 32 | 0xfffffffc;
  }
  return addresses;
}

std::set<std::string> still_relocated(const Elf& elf) {
  const std::vector<Symbol> symbols = read_symbols(elf);
  std::set<std::string> all;
  for (const RelocationEntry& entry : read_relocations(elf)) {
    all.emplace(symbols[entry.symbol].name);
  }
  return all;
}

bool holds(const Elf& elf, const char* section, std::uint64_t value) {
  return std::ranges::any_of(
      elf.entries<std::uint64_t>(elf.find_section(section).value_or(0)),
      [&](std::uint64_t offset) { return elf.read<std::uint64_t>(offset) == value; });
}

TEST_CASE("a module's variables are listed, and the compiler's data is not") {
  const Cubin cubin = compile_test_kernels("globals.cu", "sm_90");
  const auto symbols = data_symbols(cubin, *cubin.find_kernel("uses_all"));
  CHECK(names(symbols) == std::set<std::string>{"counter", "hidden", "managed", "primes",
                                                "third_prime", "unused", "weights"});
  CHECK(std::ranges::count(symbols, DataSymbol{"weights", Space::constant, 64}) == 1);
  CHECK(std::ranges::count(symbols, DataSymbol{"managed", Space::global, 4}) == 1);

  const Cubin jumps = compile_test_kernels("jumps.cu", "sm_90");
  CHECK(data_symbols(jumps, *jumps.find_kernel("virtuals")).empty());
}

TEST_CASE("with separate compilation, other kernels' variables are left out") {
  const Cubin cubin = link_test_kernels("globals.cu", "sm_90");
  const auto symbols = data_symbols(cubin, *cubin.find_kernel("counts"));
  CHECK(names(symbols) == std::set<std::string>{"counter", "primes", "weights"});
  CHECK(std::ranges::count(symbols, DataSymbol{"counter", Space::global, 4}) == 1);
}

TEST_CASE("globals are resolved in the constant bank and in initialised data") {
  const Cubin cubin =
      compile_test_kernels("globals.cu", GENERATE("sm_70", "sm_80", "sm_90", "sm_120"));
  const Addresses addresses = made_up_addresses(cubin);
  const Cubin probed_function(with_globals_at(cubin, addresses));
  for (const auto& [name, address] : addresses) {
    CHECK(holds(probed_function.elf(), ".nv.constant4", address));
  }
  CHECK(holds(probed_function.elf(), ".nv.global.init", addresses.at("primes") + 8));
  CHECK(still_relocated(probed_function.elf()) ==
        std::set<std::string>{"$str", "__cudart_i2opi_f", "vprintf"});
  CHECK(decode(probed_function).size() == 2);
  const bool unchanged = with_globals_at(cubin, {}) == cubin.bytes();
  CHECK(unchanged);
}

TEST_CASE("globals are resolved in the code") {
  const Cubin cubin = link_test_kernels("globals.cu", GENERATE("sm_80", "sm_90"));
  const Addresses addresses = made_up_addresses(cubin);
  const Cubin probed_function(with_globals_at(cubin, addresses));
  CHECK(still_relocated(probed_function.elf()) ==
        std::set<std::string>{"$str", "__cudart_i2opi_f", "uses_all", "vprintf"});
  const Code code =
      tracer::nvidia::decode(probed_function, *probed_function.find_kernel("counts"), nvdisasm());
  std::set<std::uint32_t> moved;
  for (const Instruction& instruction : code) {
    if (instruction.family().ends_with("MOV")) moved.insert(last_number(instruction));
  }
  CHECK(moved.contains(0xfffffffc));
  CHECK(moved.contains(static_cast<std::uint32_t>(addresses.at("counter") >> 32)));
}

TEST_CASE("an unknown variable or relocation is an input error") {
  const Cubin cubin = compile_test_kernels("globals.cu", "sm_90");
  CHECK_THROWS_WITH(with_globals_at(cubin, {{"weights", 8}}), has("no global variable weights"));
  Elf elf = cubin.elf();
  for (const RelocationEntry& entry : read_relocations(cubin.elf())) {
    write_number(elf, entry.entry_offset + offsetof(Elf64_Rel, r_info), 4, 0x7e);
  }
  CHECK_THROWS_AS(with_globals_at(Cubin(elf.bytes()), {{"counter", 8}}), InputError);
  CHECK_THROWS_WITH(with_globals_at(Cubin(elf.bytes()), {{"counter", 8}}), has("type 0x7e"));
}

}  // namespace
}  // namespace tuner::test
