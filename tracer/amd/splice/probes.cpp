// A probe writes its record into the lanes of one VGPR, which needs no lane to be active, and then
// stores those lanes in one instruction.
#include "tracer/amd/splice/probes.hpp"

#include <fmt/core.h>

#include <bit>

namespace tuner::tracer::amd {
namespace {

/// Lanes of the cursor's `words` that no record uses, and that hold saved values.
namespace kept {
constexpr std::uint32_t scratch_sgprs = 16;  ///< Two lanes, as is `exec`.
constexpr std::uint32_t exec = 18;
constexpr std::uint32_t entry_clock = 20;
constexpr std::uint32_t entry_time = 21;
}  // namespace kept

class ProbeWriter {
 public:
  ProbeWriter(const Body& body, const Plan& plan, const RingLayout& rings, std::uint32_t site)
      : body_(body),
        target_(body.target),
        plan_(plan),
        rings_(rings),
        site_(plan.sites.at(site)),
        tag_(site + 1) {}

  std::vector<std::string> write() && {
    const bool exits = site_.site.arrivals == Site::Arrivals::exiting;
    const bool saves =
        site_.scratch_sgprs.availability == ScratchSgprs::Availability::saved && !exits;
    settle();
    if (site_.scratch_sgprs.availability != ScratchSgprs::Availability::untouched) {
      wait_for_scalars();
    }
    if (saves) {
      put(kept::scratch_sgprs, low_);
      put(kept::scratch_sgprs + 1, high_);
    }
    if (tag_ == 1) {
      start_up();
    } else if (exits) {
      finish();
    } else {
      mark();
    }
    if (saves) {
      get(low_, plan_.cursor.words, kept::scratch_sgprs);
      get(high_, plan_.cursor.words, kept::scratch_sgprs + 1);
    }
    // MSG_DEALLOC_VGPRS must follow a NOP.
    if (exits) add("s_nop 0");
    if (!is_cdna()) settle();
    return std::move(lines_);
  }

 private:
  template <class... Values>
  void add(fmt::format_string<Values...> form, Values&&... values) {
    lines_.push_back(fmt::format(form, std::forward<Values>(values)...));
  }

  bool is_cdna() const { return target_.generation == 9; }

  /// Lets all earlier instructions finish with their registers. On CDNA no hazard that a probe can
  /// meet takes more than five wait states; RDNA has counters for them.
  void settle() {
    const char* line = is_cdna() ? "s_nop 4" : "s_waitcnt_depctr 0";
    if (lines_.empty() || lines_.back() != line) lines_.emplace_back(line);
  }

  /// Adds an instruction that writes a scalar register, with the waits that RDNA needs around it.
  template <class... Values>
  void scalar(fmt::format_string<Values...> form, Values&&... values) {
    if (!is_cdna()) settle();
    add(form, std::forward<Values>(values)...);
    if (!is_cdna()) settle();
  }

  /// Scalar results return out of order, so only a count of zero proves that ours has arrived.
  void wait_for_scalars() {
    lines_.emplace_back(target_.generation >= 12 ? "s_wait_kmcnt 0" : "s_waitcnt lgkmcnt(0)");
  }

  void put(std::uint32_t lane, const std::string& value) {
    add("v_writelane_b32 v{}, {}, {}", plan_.cursor.words, value, lane);
  }

  void get(const std::string& to, std::uint32_t vector, std::uint32_t lane) {
    settle();
    add("v_readlane_b32 {}, v{}, {}", to, vector, lane);
    settle();
  }

  void sum(std::uint32_t vector, const std::string& more) {
    add("{0} v{1}, {2}, v{1}", is_cdna() ? "v_add_u32" : "v_add_nc_u32", vector, more);
  }

  void move_mask(const std::string& to, const std::string& from) {
    scalar("s_mov_b{} {}, {}", body_.lanes(), to, from);
  }

  void activate_first(std::uint32_t lanes) {
    move_mask(exec_, lanes == body_.lanes() ? "-1" : std::to_string((1U << lanes) - 1));
  }

  void read_clock(std::uint32_t lane) {
    if (target_.generation <= 10) {
      scalar("s_memtime {}", pair_);
      wait_for_scalars();
    } else if (target_.generation == 11) {
      scalar("s_getreg_b32 {}, hwreg(HW_REG_SHADER_CYCLES, 0, 20)", low_);
    } else {
      scalar("s_getreg_b32 {}, hwreg(HW_REG_SHADER_CYCLES_LO)", low_);
    }
    put(lane, low_);
  }

  void read_time() {
    if (target_.generation <= 10) {
      scalar("s_memrealtime {}", pair_);
    } else {
      scalar("s_sendmsg_rtn_b64 {}, sendmsg(MSG_RTN_GET_REALTIME)", pair_);
    }
    wait_for_scalars();
  }

  /// Reads the adjacent HW_ID fields that identify the shader engine, shader array and CU.
  void read_unit() {
    scalar("s_getreg_b32 {}, {}", low_,
           is_cdna() ? "hwreg(HW_REG_HW_ID, 8, 8)" : "hwreg(HW_REG_HW_ID1, 10, 11)");
    if (!target_.has_chiplets()) return;
    scalar("s_getreg_b32 {}, hwreg(HW_REG_XCC_ID, 0, 4)", high_);
    scalar("s_lshl_b32 {0}, {0}, 8", high_);
    scalar("s_or_b32 {0}, {0}, {1}", low_, high_);
  }

  void store(const std::string& value, std::uint32_t first_word) {
    const std::uint32_t address = plan_.cursor.address_pair;
    if (target_.has_branch_errata()) add("s_waitcnt_vscnt null, 0");
    add("global_store_dword v[{}:{}], {}, off offset:{}", address, address + 1, value,
        4 * first_word);
    if (target_.has_branch_errata()) add("s_waitcnt_vscnt null, 0");
  }

  /// Masks all address bits except the slot number. They never change, so stores stay in the ring.
  std::uint32_t fixed_bits() const { return ~(rings_.ring_bytes - slot_); }

  void advance() {
    const Cursor& cursor = plan_.cursor;
    sum(cursor.bytes_written, std::to_string(slot_));
    add("v_xor_b32 v{0}, v{1}, v{0}", cursor.address_pair, cursor.bytes_written);
    add("v_and_b32 v{0}, {1:#x}, v{0}", cursor.address_pair, fixed_bits());
    add("v_xor_b32 v{0}, v{1}, v{0}", cursor.address_pair, cursor.bytes_written);
  }

  void stamp() {
    read_clock(record_word::first_stamp);
    scalar("s_mov_b32 {}, {}", low_, tag_);
    put(record_word::tag, low_);
  }

  /// Must run before the scratch SGPRs are written, since they may hold the address.
  void capture(const MemoryAccess& access) {
    put(record_word::active_lanes, "exec_lo");
    if (body_.lanes() == 64) put(record_word::upper_active_lanes, "exec_hi");
    for (std::uint32_t word = 0; word < access.warp_words.size(); ++word) {
      put(record_word::warp_words + word, access.warp_words[word]);
    }
    for (std::uint32_t word = 0; word < access.lane_words.size(); ++word) {
      store(access.lane_words[word], record_word::lane_words + word * body_.lanes());
    }
  }

  void mark() {
    if (site_.access) capture(*site_.access);
    stamp();
    move_mask(mask_, exec_);
    activate_first(site_.access ? kept::scratch_sgprs : record_word::first_stamp + 1);
    store(fmt::format("v{}", plan_.cursor.words), 0);
    if (plan_.table.kind == ProbeKind::memory) activate_first(body_.lanes());
    advance();
    move_mask(exec_, mask_);
  }

  void finish() {
    const Cursor& cursor = plan_.cursor;
    const auto copy = [&](std::uint32_t word, std::uint32_t vector, std::uint32_t lane) {
      get(low_, vector, lane);
      put(word, low_);
    };
    stamp();
    read_time();
    put(record_word::global_time, low_);
    put(record_word::global_time + 1, high_);
    read_unit();
    put(record_word::sm, low_);
    copy(record_word::bytes_written, cursor.bytes_written, 0);
    copy(record_word::entry_clock, cursor.words, kept::entry_clock);
    copy(record_word::entry_time, cursor.words, kept::entry_time);
    activate_first(record_word::entry_time + 1);
    add("v_and_b32 v{0}, {1:#x}, v{0}", cursor.address_pair, fixed_bits());
    store(fmt::format("v{}", cursor.words), 0);
  }

  /// Computes the wave's index within its block into the low scratch SGPR.
  void number_wave_in_block() {
    const std::uint32_t thread = plan_.cursor.bytes_written;
    const std::uint32_t term = plan_.cursor.address_pair;
    add("v_mov_b32 v{}, 0", thread);
    for (std::uint32_t axis = 0, stride = 1; axis < 3; stride *= rings_.shape.block.at(axis++)) {
      if (rings_.shape.block.at(axis) == 1) continue;
      if (target_.packs_thread_indices()) {
        add("v_bfe_u32 v{}, v0, {}, 10", term, 10 * axis);
      } else {
        add("v_mov_b32 v{}, v{}", term, axis);
      }
      add("v_mul_u32_u24 v{0}, {1}, v{0}", term, stride);
      sum(thread, fmt::format("v{}", term));
    }
    get(low_, thread, 0);
    scalar("s_lshr_b32 {0}, {0}, {1}", low_, std::countr_zero(body_.lanes()));
  }

  std::string system_scalar(const Descriptor& descriptor, std::uint32_t word) const {
    const std::vector<std::uint32_t> words = system_scalars(target_, descriptor);
    return fmt::format("s{}", descriptor.get(field::user_scalars) +
                                  (std::ranges::find(words, word) - words.begin()));
  }

  void add_waves_before_block() {
    const LaunchShape& shape = rings_.shape;
    for (std::uint32_t axis = 0, stride = shape.warps_per_block(); axis < 3;
         stride *= shape.grid.at(axis++)) {
      if (shape.grid.at(axis) == 1) continue;
      if (!target_.has_block_in_trap_registers()) {
        scalar("s_mov_b32 {}, {}", high_, system_scalar(plan_.kernel.descriptor, axis));
      } else if (axis == 0) {
        scalar("s_mov_b32 {}, ttmp9", high_);
      } else {
        scalar("{} {}, ttmp7, {}", axis == 1 ? "s_and_b32" : "s_lshr_b32", high_,
               axis == 1 ? 0xffff : 16);
      }
      scalar("s_mul_i32 {0}, {0}, {1:#x}", high_, stride);
      scalar("s_add_u32 {0}, {0}, {1}", low_, high_);
    }
  }

  /// Undoes the effect of indices that only probes need, which shift later SGPRs or add bits to v0.
  void restore_inputs() {
    const Descriptor& own = body_.kernel.descriptor;
    const Descriptor& now = plan_.kernel.descriptor;
    for (const std::uint32_t word : system_scalars(target_, own)) {
      if (system_scalar(own, word) == system_scalar(now, word)) continue;
      scalar("s_mov_b32 {}, {}", system_scalar(own, word), system_scalar(now, word));
    }
    const std::uint32_t last_axis = own.get(field::last_thread_axis);
    if (target_.packs_thread_indices() && last_axis != now.get(field::last_thread_axis)) {
      add("v_and_b32 v0, {:#x}, v0", (1U << 10 * (last_axis + 1)) - 1);
    }
  }

  void start_up() {
    const Cursor& cursor = plan_.cursor;
    number_wave_in_block();
    add_waves_before_block();
    restore_inputs();
    scalar("s_min_u32 {0}, {0}, {1:#x}", low_, rings_.rings);
    scalar("s_mul_hi_u32 {}, {}, {:#x}", high_, low_, rings_.ring_bytes);
    scalar("s_mul_i32 {0}, {0}, {1:#x}", low_, rings_.ring_bytes);
    scalar("s_add_u32 {0}, {0}, {1:#x}", low_, rings_.address & 0xffffffff);
    scalar("s_addc_u32 {0}, {0}, {1:#x}", high_, rings_.address >> 32);

    put(kept::exec, "exec_lo");
    if (body_.lanes() == 64) put(kept::exec + 1, "exec_hi");
    activate_first(body_.lanes());
    add("v_mbcnt_lo_u32_b32 v{}, -1, 0", cursor.address_pair);
    if (body_.lanes() == 64) add("v_mbcnt_hi_u32_b32 v{0}, -1, v{0}", cursor.address_pair);
    add("v_lshl_or_b32 v{0}, v{0}, 2, {1}", cursor.address_pair, low_);
    add("v_mov_b32 v{}, {}", cursor.address_pair + 1, high_);
    add("v_mov_b32 v{}, 0", cursor.bytes_written);
    advance();
    get(low_, cursor.words, kept::exec);
    if (body_.lanes() == 64) get(high_, cursor.words, kept::exec + 1);
    move_mask(exec_, mask_);

    read_time();
    put(kept::entry_time, low_);
    read_clock(kept::entry_clock);
  }

  const Body& body_;
  const Target& target_;
  const Plan& plan_;
  const RingLayout& rings_;
  const SitePlan& site_;
  std::uint32_t tag_;
  std::uint32_t slot_ = slot_bytes(plan_.table.kind, body_.lanes());
  std::string low_ = register_name(site_.scratch_sgprs.pair);
  std::string high_ = register_name(site_.scratch_sgprs.pair + 1);
  std::string pair_ =
      fmt::format("s[{}:{}]", site_.scratch_sgprs.pair, site_.scratch_sgprs.pair + 1);
  std::string mask_ = body_.lanes() == 64 ? pair_ : low_;
  std::string exec_ = body_.lanes() == 64 ? "exec" : "exec_lo";
  std::vector<std::string> lines_;
};

}  // namespace

std::vector<std::string> write_probe(const Body& body, const Plan& plan, const RingLayout& rings,
                                     std::uint32_t site) {
  return ProbeWriter(body, plan, rings, site).write();
}

}  // namespace tuner::tracer::amd
