#include "tracer/amd/splice/layout.hpp"

#include <fmt/core.h>

#include <cstring>
#include <list>
#include <map>

#include "platform/errors.hpp"
#include "tracer/amd/isa/machine_code.hpp"

namespace tuner::tracer::amd {
namespace {

constexpr std::int64_t reach_words = 32767;
/// Islands are closer together than a branch can reach, since later islands lengthen the path.
constexpr std::int64_t stride_bytes = 3 * reach_words;
constexpr std::int64_t erratum_branch_words = 63;

struct Piece {
  Bytes bytes;
  bool is_inserted = true;
  bool starts_place = false;      ///< Code can safely be inserted before this piece.
  const Piece* target = nullptr;  ///< Set only for a short jump.
  std::int64_t offset = 0;

  std::int64_t end() const { return offset + std::ssize(bytes); }
  std::int64_t distance_words() const { return (target->offset - end()) / 4; }
};

template <class Number>
void patch(Piece& piece, std::size_t at, Number value) {
  std::memcpy(&piece.bytes.at(at), &value, sizeof(value));
}

class Layout {
 public:
  Layout(const Body& body, const std::vector<Insertion>& insertions, const Placement& placement)
      : body_(body), placement_(placement) {
    std::map<Site, std::vector<std::string>> lines;
    for (const auto& [site, more] : insertions) {
      const std::size_t anchor = body.anchors[site.instruction];
      const bool is_passed =
          site.arrivals == Site::Arrivals::from_above && anchor == site.instruction;
      std::ranges::copy(more, std::back_inserter(lines[is_passed ? site : Site{anchor}]));
    }
    std::map<std::size_t, std::vector<std::string>> afterwards = restore_original_pcs();
    encode(lines, afterwards);
    for (std::size_t at = 0; at < body.code.size(); ++at) {
      const std::size_t before = pieces_.size();
      add(lines[{at, Site::Arrivals::from_above}]);
      const std::size_t passed = pieces_.size();
      add(lines[{at}]);
      own_.push_back(&pieces_.emplace_back(body.code[at].bytes, false));
      landings_.push_back(
          &*std::prev(pieces_.end(), std::ssize(pieces_) - static_cast<std::ptrdiff_t>(passed)));
      std::prev(pieces_.end(), std::ssize(pieces_) - static_cast<std::ptrdiff_t>(before))
          ->starts_place = at > 0 && body.anchors[at] == at && body.flow.reachable(at);
      add(afterwards[at]);
    }
    for (std::size_t at = 0; at < body.code.size(); ++at) {
      const auto target = body.flow.jump(at);
      if (target && body.code[at].is_short_jump()) own_[at]->target = landings_[*target];
    }
  }

  LaidOutCode finish() && {
    while (repair_a_jump()) {
    }
    for (const RelativeAddress& address : body_.addresses) repair(address);
    LaidOutCode laid_out{body_.stub, {}};
    for (Piece& piece : pieces_) {
      if (piece.target != nullptr) {
        patch(piece, 0, static_cast<std::int16_t>(piece.distance_words()));
      }
      if (piece.is_inserted) laid_out.inserted.push_back(static_cast<std::uint32_t>(piece.offset));
      laid_out.code += piece.bytes;
    }
    for (std::size_t at = 0; at < own_.size(); ++at) {
      if (own_[at]->bytes != body_.code[at].bytes) ++laid_out.changed;
    }
    return laid_out;
  }

 private:
  /// Returns the moves that set each `s_getpc_b64` result to its value in the original code object.
  std::map<std::size_t, std::vector<std::string>> restore_original_pcs() const {
    std::map<std::size_t, std::vector<std::string>> lines;
    for (const RelativeAddress& address : body_.addresses) {
      if (!placement_.home || address.jump) continue;
      const Instruction& base = body_.code[address.base];
      const std::uint64_t value = *placement_.home + body_.kernel.address() + base.end();
      const std::uint32_t low = registers_in(base.operands[0])[0];
      lines[address.base] = {
          fmt::format("s_mov_b32 {}, {:#x}", register_name(low), value & 0xffffffff),
          fmt::format("s_mov_b32 {}, {:#x}", register_name(low + 1), value >> 32)};
    }
    return lines;
  }

  /// Probes are much alike, so each distinct line is assembled once.
  void encode(const auto&... groups) {
    const auto collect = [&](const auto& group) {
      for (const auto& [place, lines] : group) {
        for (const std::string& line : lines) encodings_.try_emplace(line);
      }
    };
    (collect(groups), ...);
    std::vector<std::string> lines;
    lines.reserve(encodings_.size());
    for (const auto& [line, bytes] : encodings_) lines.push_back(line);
    const std::vector<Bytes> all = assemble(body_.target, body_.lanes(), lines);
    for (std::size_t index = 0; index < all.size(); ++index) encodings_[lines[index]] = all[index];
  }

  void add(const std::vector<std::string>& lines) {
    for (const std::string& line : lines) pieces_.emplace_back(encodings_.at(line));
  }

  /// Repairs at most one jump. Returns whether it inserted code, which shifts later offsets.
  bool repair_a_jump() {
    std::int64_t offset = std::ssize(body_.stub);
    for (Piece& piece : pieces_) {
      piece.offset = std::exchange(offset, offset + std::ssize(piece.bytes));
    }
    for (auto piece = pieces_.begin(); piece != pieces_.end(); ++piece) {
      if (piece->target == nullptr) continue;
      if (std::abs(piece->distance_words()) > reach_words) {
        add_branch_island(*piece);
        return true;
      }
      if (body_.target.has_branch_errata() && piece->distance_words() == erratum_branch_words) {
        pieces_.emplace(std::next(piece), encodings_.at(no_operation));
        return true;
      }
    }
    return false;
  }

  /// Routes the jump through a branch island, which the surrounding code jumps over. Unlike the
  /// compiler's long branch, an island needs no register.
  void add_branch_island(Piece& jump) {
    const std::int64_t direction = jump.distance_words() > 0 ? 1 : -1;
    auto best = pieces_.end();
    std::int64_t farthest = stride_bytes / 8;
    for (auto piece = pieces_.begin(); piece != pieces_.end(); ++piece) {
      const std::int64_t gain = (piece->offset - jump.offset) * direction;
      if (!piece->starts_place || gain <= farthest || gain > stride_bytes) continue;
      best = piece;
      farthest = gain;
    }
    if (best == pieces_.end()) throw InputError("with its probes, a branch no longer reaches");
    pieces_.emplace(best, encodings_.at(any_jump))->target = &*best;
    const auto island = pieces_.emplace(best, encodings_.at(any_jump));
    island->target = std::exchange(jump.target, &*island);
  }

  void repair(const RelativeAddress& address) {
    if (!address.jump && placement_.home) return;
    const auto target = address.jump ? body_.flow.jump(*address.jump) : std::nullopt;
    const std::uint64_t offset = target ? static_cast<std::uint64_t>(landings_[*target]->offset)
                                        : static_cast<std::uint64_t>(address.target_offset) +
                                              body_.kernel.address() - placement_.address;
    const std::uint64_t distance = offset - static_cast<std::uint64_t>(own_[address.base]->end());
    patch(*own_[address.low], 4, static_cast<std::uint32_t>(distance));
    patch(*own_[address.high], 4, static_cast<std::uint32_t>(distance >> 32));
  }

  static constexpr const char* no_operation = "s_nop 0";
  static constexpr const char* any_jump = "s_branch 0";

  const Body& body_;
  const Placement& placement_;
  std::map<std::string, Bytes> encodings_{{no_operation, {}}, {any_jump, {}}};
  std::list<Piece> pieces_;
  // For each original instruction: its piece, and the piece on which a jump to it lands.
  std::vector<Piece*> own_;
  std::vector<const Piece*> landings_;
};

}  // namespace

LaidOutCode lay_out(const Body& body, const std::vector<Insertion>& insertions,
                    const Placement& placement) {
  return Layout(body, insertions, placement).finish();
}

}  // namespace tuner::tracer::amd
