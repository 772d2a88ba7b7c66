#include "tracer/amd/splice/verifier.hpp"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "platform/errors.hpp"
#include "tracer/amd/splice/detour.hpp"

namespace tuner::tracer::amd {
namespace {

class Verifier {
 public:
  Verifier(const Body& original, const CodeObject& spliced, const Kernel& kernel,
           const std::vector<std::uint32_t>& inserted, std::optional<std::uint64_t> home)
      : original_(original),
        liveness_(original),
        kernel_(kernel),
        code_(decode_kernel(spliced, kernel)),
        home_(home) {
    require(spliced.code(kernel).starts_with(original.stub), "its stub has changed");
    for (std::size_t at = 0; at < code_.size(); ++at) {
      const bool is_new = std::ranges::binary_search(inserted, code_[at].offset);
      is_new_.push_back(is_new);
      if (!is_new) places_.push_back(at);
    }
    require(places_.size() == original.code.size(), "it has lost or gained an instruction");
  }

  void verify() {
    check_descriptor();
    for (const RelativeAddress& address : original_.addresses) check_address(address);
    check_path(0, 0, true);
    for (std::size_t at = 0; at < places_.size(); ++at) {
      check_bytes(at);
      const Instruction& now = code_[places_[at]];
      if (original_.anchors[at] != at) {
        require(places_[at] == places_[at - 1] + 1, now, "is parted from its clause");
      }
      if (original_.flow.falls_through(at)) {
        check_path(places_[at] + 1 + (rebased_.contains(at) ? 2 : 0), at + 1);
      }
      const auto target = original_.flow.jump(at);
      if (target && now.is_short_jump()) check_path(target_of(now), *target);
    }
  }

 private:
  static void require(bool holds, const char* problem) {
    if (!holds) throw InputError(problem);
  }
  static void require(bool holds, const Instruction& instruction, const char* problem) {
    if (!holds) throw_at(instruction, problem);
  }

  std::size_t landing_of(const Instruction& jump, std::int64_t offset) const {
    if (const auto found = index_at(code_, offset)) return *found;
    throw_at(jump, "jumps to no instruction");
  }

  std::size_t target_of(const Instruction& jump) const {
    require(!original_.target.has_branch_errata() || (jump.word(0) & 0xffff) != 63, jump,
            "jumps by a distance that this target gets wrong");
    return landing_of(jump, jump.target_offset());
  }

  void check_descriptor() const {
    const Target& target = original_.target;
    const Descriptor& before = original_.kernel.descriptor;
    const Descriptor& now = kernel_.descriptor;
    Descriptor expected = before;
    expected.entry_offset = now.entry_offset;
    std::vector raised{field::vector_steps, field::block_axes, field::last_thread_axis};
    if (target.generation == 9) raised.push_back(field::scalar_steps);
    if (target.has_unified_file()) raised.push_back(field::accumulator_offset);
    for (const Descriptor::Field each : raised) {
      expected.set(each, std::max(before.get(each), now.get(each)));
    }
    require(now == expected, "its descriptor has changed beyond what probes need");
    if (!target.has_unified_file()) return;
    const std::uint32_t room = now.allocated_vectors(target) - now.granted_vectors(target);
    require(original_.kernel.accumulators.value_or(0) <= room,
            "its descriptor leaves too few accumulators");
  }

  void check_address(const RelativeAddress& address) {
    const std::size_t place = places_[address.base];
    const Instruction& base = code_[place];
    const std::uint64_t distance = code_[places_[address.low]].word(1) |
                                   std::uint64_t{code_[places_[address.high]].word(1)} << 32;
    patched_.insert({address.low, address.high});
    if (address.jump) {
      const auto target = original_.flow.jump(*address.jump);
      if (target) {
        check_path(landing_of(base, static_cast<std::int64_t>(base.end() + distance)), *target);
      }
      return;
    }
    std::uint64_t value = kernel_.address() + base.end();
    if (home_) {
      rebased_.insert(address.base);
      value = moved_into(place + 1, 0, base) + (moved_into(place + 2, 1, base) << 32) - *home_;
    }
    require(value + distance ==
                original_.kernel.address() + static_cast<std::uint64_t>(address.target_offset),
            base, "leads to another address");
  }

  std::uint64_t moved_into(std::size_t place, std::size_t word, const Instruction& base) const {
    const Instruction& move = code_.at(place);
    require(is_new_[place] && move.mnemonic == "s_mov_b32" &&
                move.operands[0] == register_name(registers_in(base.operands[0])[word]),
            base, "does not lead to the original's memory");
    return move.bytes.size() == 8 ? move.word(1) : std::stoll(move.operands[1]) & 0xffffffffU;
  }

  void check_bytes(std::size_t at) const {
    const Instruction& before = original_.code[at];
    const Instruction& now = code_[places_[at]];
    // A jump's distance is its first two bytes, and a literal follows the first word.
    const std::size_t first = before.is_short_jump() ? 2 : 0;
    const std::size_t count = patched_.contains(at) ? 4 : Bytes::npos;
    require(now.bytes.substr(first, count) == before.bytes.substr(first, count), now,
            "is not the kernel's own");
  }

  /// Checks that the new instructions from `place` lead to original instruction `goal` harmlessly.
  void check_path(std::size_t place, std::size_t goal, bool is_entry = false) const {
    Detour detour{original_, liveness_, kernel_.descriptor, goal, is_entry, {}};
    for (std::size_t steps = 0; place < code_.size() && is_new_[place]; ++steps) {
      const Instruction& instruction = code_[place];
      require(steps < code_.size(), instruction, "lies in a loop of new instructions");
      if (instruction.operation == Operation::jump) {
        place = target_of(instruction);
        continue;
      }
      detour.steps.push_back(&instruction);
      ++place;
    }
    require(place == places_[goal], code_[places_[goal]], "is no longer reached as it was");
    check_values(detour);
    check_waits(detour);
  }

  const Body& original_;
  Liveness liveness_;
  const Kernel& kernel_;
  Code code_;
  std::optional<std::uint64_t> home_;
  std::vector<bool> is_new_;         ///< Indexed like `code_`.
  std::vector<std::size_t> places_;  ///< Each original instruction's index in `code_`.
  std::set<std::size_t> patched_;
  std::set<std::size_t> rebased_;
};

}  // namespace

std::optional<std::string> verify(const Body& original, const CodeObject& spliced,
                                  const std::vector<std::uint32_t>& inserted,
                                  std::optional<std::uint64_t> home) {
  const Kernel* kernel = spliced.find_kernel(original.kernel.name);
  if (kernel == nullptr) return "it is gone";
  try {
    Verifier(original, spliced, *kernel, inserted, home).verify();
    return std::nullopt;
  } catch (const InputError& fault) {
    return fault.what();
  }
}

}  // namespace tuner::tracer::amd
