#include "tracer/baselines/stamp_layout.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "tracer/model/records.hpp"

namespace tuner::tracer::nvidia::ptx {
namespace {

constexpr std::size_t most_routes_from_flush = 32;  // This keeps records fast to decode.
constexpr std::uint32_t words_in_widest_store = 4;

/// Skips the entry times' words. Those are stored early in slot 0, and must survive a ring's wrap.
std::uint32_t word_after(std::uint32_t word) {
  return word + 1 == record_word::entry_clock ? record_word::entry_time + 1 : word + 1;
}

class StampPlacer {
 public:
  explicit StampPlacer(const std::vector<TextSite>& sites)
      : sites_(sites), nodes_(sites.size()), layout_{std::vector<Stamp>(sites.size()), {}} {}

  StampLayout place() && {
    nodes_.front().flushes = true;
    visit(0);
    std::ranges::reverse(order_);
    number_words();
    while (const auto site = find_routes()) {
      nodes_[*site].flushes = true;
      number_words();
    }
    std::uint32_t tag = 0;
    for (std::uint32_t site = 0; site < sites_.size(); ++site) {
      if (nodes_[site].flushes) layout_.stamps[site].tag = ++tag;
    }
    layout_.exit_tag = tag + 1;
    gather_stores();
    return std::move(layout_);
  }

 private:
  struct Node {
    std::vector<std::uint32_t> previous;
    bool seen = false;
    bool open = false;
    bool flushes = false;
  };

  /// This depth-first search puts a flush at every exit and at the head of every loop.
  void visit(std::uint32_t site) {
    Node& node = nodes_[site];
    node.seen = node.open = true;
    node.flushes = node.flushes || sites_[site].exits;
    for (const std::uint32_t next : sites_[site].next) {
      nodes_[next].previous.push_back(site);
      if (nodes_[next].open) nodes_[next].flushes = true;
      if (!nodes_[next].seen) visit(next);
    }
    node.open = false;
    order_.push_back(site);
  }

  void number_words() {
    const auto number = [&](std::uint32_t site) {
      std::uint32_t word = record_word::first_stamp;
      for (const std::uint32_t previous : nodes_[site].previous) {
        if (nodes_[previous].flushes) continue;
        word = std::max(word, word_after(layout_.stamps[previous].word));
      }
      layout_.stamps[site].word = word;
      if (word == last_stamp_word(ProbeKind::pipeline)) nodes_[site].flushes = true;
    };
    std::ranges::for_each(order_, number);
    // A second pass is needed, since a loop's head precedes the sites that lead back to it.
    std::ranges::for_each(order_, number);
  }

  /// Fills `layout_.routes`. If they are ambiguous or too many, returns another site to flush.
  std::optional<std::uint32_t> find_routes() {
    layout_.routes.clear();
    for (const std::uint32_t site : order_) {
      if (!nodes_[site].flushes) continue;
      if (const auto needed = add_routes_from(site)) return needed;
    }
    return std::nullopt;
  }

  std::optional<std::uint32_t> add_routes_from(std::uint32_t flush) {
    std::map<std::pair<std::uint32_t, std::uint32_t>, Route> by_end_and_words;
    for (std::vector<Route> unfinished{{flush}}; !unfinished.empty();) {
      const Route route = std::move(unfinished.back());
      unfinished.pop_back();
      if (route.size() == 1 || !nodes_[route.back()].flushes) {
        for (const std::uint32_t next : sites_[route.back()].next) {
          unfinished.emplace_back(route).push_back(next);
        }
        continue;
      }
      std::uint32_t words = 0;
      for (std::size_t step = 1; step < route.size(); ++step) {
        words |= 1U << layout_.stamps[route[step]].word;
      }
      const auto [known, is_new] = by_end_and_words.try_emplace({route.back(), words}, route);
      if (!is_new) return *std::ranges::mismatch(route, known->second).in1;
      if (by_end_and_words.size() > most_routes_from_flush && route.size() > 2) {
        return route[route.size() / 2];
      }
      layout_.routes.push_back(route);
    }
    return std::nullopt;
  }

  /// A timestamp's store is deferred to the next sites if this site is their only predecessor.
  void gather_stores() {
    for (const std::uint32_t site : order_) {
      Stamp& stamp = layout_.stamps[site];
      stamp.stores.push_back(site);
      const bool may_wait =
          site == 0 || (!nodes_[site].flushes && (stamp.word + 1) % words_in_widest_store != 0);
      const auto follows_alone = [&](std::uint32_t next) {
        return nodes_[next].previous.size() == 1;
      };
      if (!may_wait || !std::ranges::all_of(sites_[site].next, follows_alone)) continue;
      for (const std::uint32_t next : sites_[site].next) layout_.stamps[next].stores = stamp.stores;
      stamp.stores.clear();
    }
  }

  const std::vector<TextSite>& sites_;
  std::vector<Node> nodes_;
  std::vector<std::uint32_t> order_;  ///< The reachable sites, in reverse postorder.
  StampLayout layout_;
};

}  // namespace

StampLayout lay_out_stamps(const std::vector<TextSite>& sites) {
  return StampPlacer(sites).place();
}

}  // namespace tuner::tracer::nvidia::ptx
