// How hardware starts a kernel, after LLVM's user guide for AMDGPU.
#include <cstring>
#include <nlohmann/json.hpp>

#include "tests/amd/interpreter/wave.hpp"
#include "tracer/amd/binary/metadata_note.hpp"
#include "tracer/amd/isa/machine_code.hpp"

namespace tuner::test::amd {
namespace {

using Index = std::array<std::uint32_t, 3>;

Index index_of(std::uint64_t number, const Index& sizes) {
  return {static_cast<std::uint32_t>(number % sizes[0]),
          static_cast<std::uint32_t>(number / sizes[0] % sizes[1]),
          static_cast<std::uint32_t>(number / sizes[0] / sizes[1])};
}

void give_user_scalars(Wave& wave, const Dispatch& dispatch) {
  constexpr std::array<std::uint32_t, 7> words_of_property{4, 2, 2, 2, 2, 2, 1};
  constexpr std::size_t arguments_property = 3;
  const Descriptor& descriptor = wave.descriptor;
  std::uint32_t next = 0;
  for (std::size_t bit = 0; bit < words_of_property.size(); ++bit) {
    if ((descriptor.properties >> bit & 1) == 0) continue;
    if (bit == arguments_property) wave.write({{next, next + 1}}, dispatch.arguments_address);
    next += words_of_property.at(bit);
  }
  if (!dispatch.firmware_preloads) return;
  wave.next_address += descriptor.stub_bytes();
  for (std::uint32_t word = 0; word < (descriptor.preload & 0x7fU); ++word) {
    const std::uint64_t offset = 4 * std::uint64_t{(descriptor.preload >> 7U) + word};
    std::memcpy(&wave.word(next + word),
                wave.device.memory.reach(dispatch.arguments_address + offset, 4), 4);
  }
}

void give_block_index(Wave& wave, const Index& block) {
  if (wave.device.target.has_block_in_trap_registers()) {
    wave.word(place::trap + 9) = block[0];
    wave.word(place::trap + 7) = block[1] | block[2] << 16;
    return;
  }
  std::uint32_t next = wave.descriptor.get(field::user_scalars);
  for (std::uint32_t axis = 0; axis < 3; ++axis) {
    if ((wave.descriptor.get(field::block_axes) >> axis & 1) != 0) {
      wave.word(next++) = block.at(axis);
    }
  }
}

void give_threads(Wave& wave, const Index& sizes, std::uint32_t first_thread) {
  const bool packs = wave.device.target.packs_thread_indices();
  std::uint64_t active = 0;
  for (std::uint32_t lane = 0; lane < wave.lanes; ++lane) {
    const Index thread = index_of(first_thread + lane, sizes);
    if (thread[2] >= sizes[2]) break;
    active |= std::uint64_t{1} << lane;
    wave.word(place::vectors, lane) = thread[0];
    for (std::uint32_t axis = 1; axis <= wave.descriptor.get(field::last_thread_axis); ++axis) {
      if (packs) {
        wave.word(place::vectors, lane) |= thread.at(axis) << 10 * axis;
      } else {
        wave.word(place::vectors + axis, lane) = thread.at(axis);
      }
    }
  }
  wave.write(wave.mask(place::exec), active);
}

void run_block(Device& device, std::vector<Wave>& waves) {
  constexpr std::uint64_t most_turns = 1'000'000;
  using enum Wave::State;
  const std::uint64_t start = device.turns;
  for (; std::ranges::count(waves, ended, &Wave::state) < std::ssize(waves); ++device.turns) {
    if (device.turns - start > most_turns) throw Fault("a block never ends");
    const bool all_arrived = std::ranges::count(waves, running, &Wave::state) == 0;
    for (Wave& wave : waves) {
      if (all_arrived && wave.state == at_barrier) wave.state = running;
      if (wave.state == running) wave.advance();
    }
  }
}

}  // namespace

Bytes pack_arguments(const CodeObject& object, const std::string& kernel,
                     const tracer::LaunchShape& shape, const void* const* values) {
  const nlohmann::json kernels = MetadataNote(object.elf()).document().at("amdhsa.kernels");
  const auto described =
      std::ranges::find_if(kernels, [&](const auto& each) { return each.at(".name") == kernel; });
  Bytes packed(described->at(".kernarg_segment_size").get<std::size_t>() + 64, '\0');
  for (const nlohmann::json& argument : described->at(".args")) {
    const std::string kind = argument.at(".value_kind");
    const auto axis = static_cast<std::size_t>(kind.back() - 'x');
    const void* value = kind.starts_with("hidden_") ? nullptr : *values++;
    if (kind.starts_with("hidden_block_count")) value = &shape.grid.at(axis);
    if (kind.starts_with("hidden_group_size")) value = &shape.block.at(axis);
    if (value == nullptr) continue;
    std::memcpy(&packed.at(argument.at(".offset")), value, argument.at(".size"));
  }
  return packed;
}

const Step& Device::fetch(std::uint64_t address, std::uint32_t lanes) {
  std::shared_ptr<const Step>& known = decoded[address];
  // Only a stretch of whole instructions decodes.
  for (std::size_t bytes = 20; !known; bytes -= 4) {
    if (bytes == 0) throw Fault("a wave runs into what is no instruction");
    try {
      const Instruction first =
          decode(target, lanes, {memory.reach(address, bytes), bytes}).front();
      const auto step = std::make_shared<Step>(first.text);
      step->instruction.bytes = first.bytes;
      known = step;
    } catch (const std::runtime_error&) {
      continue;
    }
  }
  return *known;
}

void Device::run(const Dispatch& dispatch) {
  Descriptor descriptor{};
  std::memcpy(&descriptor, memory.reach(dispatch.descriptor_address, sizeof(descriptor)),
              sizeof(descriptor));
  tracer::LaunchShape shape = dispatch.shape;
  shape.lanes = descriptor.lanes();
  for (std::uint64_t block = 0; block < shape.blocks(); ++block) {
    std::vector<char> shared(descriptor.shared_bytes + dispatch.shared_bytes, '\x5a');
    std::vector<Wave> waves;
    for (std::uint32_t number = 0; number < shape.warps_per_block(); ++number) {
      Wave& wave = waves.emplace_back(*this, descriptor, shared);
      wave.unit = block % units;
      wave.next_address =
          dispatch.descriptor_address + static_cast<std::uint64_t>(descriptor.entry_offset);
      give_user_scalars(wave, dispatch);
      give_block_index(wave, index_of(block, shape.grid));
      give_threads(wave, shape.block, number * shape.lanes);
    }
    run_block(*this, waves);
  }
}

}  // namespace tuner::test::amd
