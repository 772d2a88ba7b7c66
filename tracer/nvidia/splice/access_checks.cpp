#include "tracer/nvidia/splice/access_checks.hpp"

#include <algorithm>
#include <array>

#include "tracer/capture/page_map.hpp"
#include "tracer/nvidia/isa/encoder.hpp"
#include "tracer/nvidia/isa/memory_access.hpp"
#include "tracer/nvidia/splice/apply.hpp"
#include "tracer/nvidia/splice/control_bits.hpp"

namespace tuner::tracer::nvidia {
namespace {

using namespace sass;
using Form = AccessShape::Form;
using page_map::Mark;

/// Writes the probe for one access.
class CheckWriter {
 public:
  CheckWriter(const SplicePlan& plan, std::size_t at, const MemoryAccess& access)
      : plan_(plan), instruction_(plan.code[at]), access_(access), taken_(plan.use[at].busy) {}

  /// Returns nullopt if too few registers are dead.
  std::optional<std::vector<Word>> write() {
    const auto pair = find_free(taken_, 2);
    if (!pair) return std::nullopt;
    low_ = {*pair};
    high_ = {*pair + 1};
    taken_ |= register_run(*pair, 2);
    if (!compute_address()) return std::nullopt;
    mark();
    // A load may still be writing the address registers, so wait on the access's scoreboards.
    words_.front() = words_.front().with(field::wait_mask, instruction_.word.get(field::wait_mask));
    return std::move(words_);
  }

 private:
  void add(Word word) { words_.push_back(word); }

  /// Leaves the address in the register pair at `sum_`. Returns false if it cannot be computed.
  bool compute_address() {
    const AccessShape& shape = access_.shape;
    const std::vector<std::uint32_t>& uniforms = access_.uniform_registers;
    const auto spare = find_free(taken_, 1);
    if (shape.lane_words == 2) {
      sum_ = {access_.lane_register};
      if (!uniforms.empty()) {
        add(move(low_, Uniform{uniforms[0]}));
        add(multiply_add_wide(low_, low_, 1, std::exchange(sum_, low_)));
      }
      if (uniforms.size() == 2) {
        if (!spare) return false;
        add(move(Register{*spare}, Uniform{uniforms[1]}));
        add(multiply_add(high_, Register{*spare}, 1, high_));
      }
    } else {
      if (uniforms.size() < 2) return false;
      sum_ = low_;
      add(move(low_, Uniform{uniforms[0]}));
      add(move(high_, Uniform{uniforms[1]}));
      if (shape.lane_words == 1) {
        add(multiply_add_wide(low_, Register{access_.lane_register}, 1, low_));
      }
    }
    if (shape.offset_bytes == 0) return true;
    if (sum_.number == low_.number && !spare) return false;
    const Register one = sum_.number == low_.number ? Register{spare.value_or(0)} : low_;
    add(move(one, 1));
    add(multiply_add_wide_signed(low_, one, shape.offset_bytes, std::exchange(sum_, low_)));
    return true;
  }

  /// The masks keep both stores inside the map, whatever the address.
  void mark() {
    using namespace page_map;
    const Register upper{sum_.number + 1};
    add(shift_right(low_, sum_, page_bits));
    add(multiply_add(low_, upper, 1U << (32 - page_bits), low_));
    add(multiply_add(high_, upper, 4, zero));
    add(multiply_add(low_, low_, entry_bytes, zero));
    add(replace_bits(high_, ~((regions - 1) * 4), zero));
    add(replace_bits(low_, ~((page_entries - 1) * entry_bytes), zero));
    store_zero(high_, 0);
    const bool by_map = access_.shape.form == Form::tensor;
    const auto mark_page = [&](Mark kind) {
      store_zero(low_, pages_offset_bytes + 4 * static_cast<std::uint32_t>(kind));
    };
    const Direction direction = access_.shape.direction;
    if (direction != Direction::store) mark_page(by_map ? Mark::map_of_read : Mark::read);
    if (direction != Direction::load) mark_page(by_map ? Mark::map_of_written : Mark::written);
  }

  /// A TMA access has a uniform guard, which a lane's store cannot use, so it is always marked.
  void store_zero(Register place, std::uint32_t offset_bytes) {
    const bool by_lanes = access_.shape.form == Form::lanes;
    add(store(plan_.architecture, Uniform{plan_.cursor.address_pair}, place,
              {.value = zero, .offset_bytes = offset_bytes})
            .with(field::guard, by_lanes ? instruction_.word.get(field::guard) : always_true));
  }

  const SplicePlan& plan_;
  const Instruction& instruction_;
  const MemoryAccess& access_;
  RegisterSet taken_;
  Register low_{};
  Register high_{};
  Register sum_{};
  std::vector<Word> words_;
};

bool may_reach_memory_unseen(const Instruction& instruction) {
  if (instruction.word.get(field::guard) == never_true) return false;
  return (instruction.operation == Operation::call && instruction.targets.empty()) ||
         instruction.family() == "LDGMC";
}

Insertions write_checks(const SplicePlan& plan, const ControlFlow& flow, CheckedKernel& counts) {
  counts = {};
  Insertions insertions;
  for (std::size_t at = 0; at < plan.code.size(); ++at) {
    const auto access = memory_access(plan.code[at]);
    auto check =
        access && flow.reachable(at) ? CheckWriter(plan, at, *access).write() : std::nullopt;
    if (check) {
      insertions[{at, Site::Arrivals::all}] = *std::move(check);
      ++counts.checked;
    } else if (access || may_reach_memory_unseen(plan.code[at])) {
      ++counts.unchecked;
    }
  }
  return insertions;
}

bool is_texture_family(std::string_view family) {
  constexpr auto families = std::to_array<std::string_view>(
      {"TEX", "TLD", "TLD4", "TXD", "SULD", "SUST", "SUATOM", "SURED"});
  return std::ranges::count(families, family) != 0;
}

}  // namespace

std::variant<CheckedKernel, Refusal> splice_access_checks(const Cubin& cubin, const Kernel& kernel,
                                                          Code code, std::uint64_t map_address,
                                                          std::uint32_t warps_to_hold) {
  auto begun = begin_plan(cubin, kernel, std::move(code));
  if (const auto* refusal = std::get_if<Refusal>(&begun)) return *refusal;
  auto& plan = std::get<SplicePlan>(begun);
  const auto base = find_free(uniforms_touched(plan.code), 2, plan.architecture.uniform_registers);
  if (!base) return Refusal{"it leaves no pair of uniform registers to spare"};
  plan.cursor.address_pair = *base;

  const ControlFlow flow = flow_of(plan.code);
  CheckedKernel result;
  Insertions insertions;
  for (const std::uint32_t count : register_counts(plan, warps_to_hold)) {
    plan.kernel.register_count = count;
    plan.use = analyse_registers(plan.code, flow, count, Architecture::reserved_registers);
    insertions = write_checks(plan, flow, result);
    if (result.unchecked == 0) break;
  }
  insertions[{0, Site::Arrivals::from_above}] = {
      move(Uniform{*base}, static_cast<std::uint32_t>(map_address)),
      move(Uniform{*base + 1}, static_cast<std::uint32_t>(map_address >> 32))};
  add_waits(plan, flow, insertions);
  fit_stalls(plan, flow, insertions);
  auto spliced = insert_verified(cubin, plan, insertions);
  if (const auto* refusal = std::get_if<Refusal>(&spliced)) return *refusal;
  result.spliced = std::get<Spliced>(std::move(spliced));
  return result;
}

bool uses_textures(const Code& code) {
  return std::ranges::any_of(
      code, [](const Instruction& instruction) { return is_texture_family(instruction.family()); });
}

bool uses_textures(const Listing& listing) {
  return std::ranges::any_of(listing.instructions, [](std::string_view text) {
    if (text.starts_with('@')) text.remove_prefix(text.find(' ') + 1);
    return is_texture_family(text.substr(0, text.find_first_of(". ")));
  });
}

}  // namespace tuner::tracer::nvidia
