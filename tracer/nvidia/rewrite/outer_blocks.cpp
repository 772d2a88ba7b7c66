#include "tracer/nvidia/rewrite/outer_blocks.hpp"

#include <algorithm>
#include <numeric>

#include "tracer/nvidia/isa/code_offsets.hpp"
#include "tracer/nvidia/isa/encoder.hpp"
#include "tracer/nvidia/rewrite/insert.hpp"

namespace tuner::tracer::nvidia {
namespace {

bool may_depend_on_other_blocks(const Code& code) {
  const auto takes_ticket = [](const Instruction& each) {
    return may_poll(each) && each.family().starts_with("ATOM");
  };
  // A load that only skips L1 is strong too, so a poll counts only if a block may also signal.
  const auto may_signal = [](const Instruction& each) {
    if (each.family() == "MEMBAR") return !each.mnemonic.ends_with(".CTA");
    return each.writes.general.none() && each.mnemonic.find(".STRONG") != std::string::npos;
  };
  return std::ranges::any_of(code, takes_ticket) ||
         (std::ranges::any_of(code, may_poll) && std::ranges::any_of(code, may_signal));
}

/// Returns a multiple of the cluster's size in a dimension that has this many blocks.
std::uint32_t whole_clusters(const LaunchShape& shape, std::uint32_t blocks) {
  return std::gcd(blocks, shape.cluster_blocks);
}

/// `exit` is the index of an EXIT in the original code. The branches go there, since tools find
/// exits by an attribute that lists them.
std::vector<Word> write_prologue(const LaunchShape& shape, std::size_t exit,
                                 std::uint32_t sm_version) {
  constexpr std::uint32_t scoreboard = 0;
  constexpr std::uint32_t is_first = 0;
  constexpr std::uint32_t is_not_first = 8 + is_first;
  constexpr std::uint32_t is_between = 1;
  constexpr std::array indices{sass::Special::block_x, sass::Special::block_y,
                               sass::Special::block_z};
  constexpr std::size_t length = 4 * indices.size();
  std::vector<Word> words;
  const auto add = [&](Word word) { words.push_back(sass::stall(word, Latencies::longest)); };
  for (std::uint32_t axis = 0; axis < indices.size(); ++axis) {
    add(sass::read_special({axis}, indices.at(axis)).with(field::write_scoreboard, scoreboard));
    add(sass::wait_for(
        sass::compare_below(is_first, {axis}, whole_clusters(shape, shape.grid.at(axis)),
                            axis == 0 ? always_true : is_first),
        scoreboard));
  }
  for (std::uint32_t axis = 0; axis < indices.size(); ++axis) {
    const std::uint32_t blocks = shape.grid.at(axis);
    add(sass::compare_below(is_between, {axis}, blocks - whole_clusters(shape, blocks),
                            is_not_first));
    Instruction branch;
    branch.word = sass::branch().with(field::guard, is_between);
    branch.operation = Operation::branch;
    branch.sm_version = sm_version;
    words.push_back(retargeted(branch, words.size(), length + exit));
  }
  return words;
}

}  // namespace

std::optional<Bytes> keep_outer_blocks(const Cubin& cubin, const Kernel& kernel, const Code& code,
                                       const LaunchShape& shape) {
  const auto exit = std::ranges::find_if(code, [&](const Instruction& each) {
    return each.operation == Operation::exit &&
           !can_fall_through(code, static_cast<std::size_t>(&each - code.data()));
  });
  if (exit == code.end() || may_depend_on_other_blocks(code) ||
      find_obstacle(cubin, kernel, code)) {
    return std::nullopt;
  }
  const Insertions prologue{
      {{0, Site::Arrivals::from_above},
       write_prologue(shape, static_cast<std::size_t>(exit - code.begin()), cubin.sm_version())}};
  Kernel with_room = kernel;
  with_room.register_count = std::max(kernel.register_count, allocated_registers(0));
  return insert_code(cubin, with_room, code, prologue).cubin;
}

}  // namespace tuner::tracer::nvidia
