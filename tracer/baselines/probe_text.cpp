#include "tracer/baselines/probe_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <map>

#include "platform/errors.hpp"
#include "tracer/baselines/ring_constants.hpp"

namespace tuner::tracer::nvidia::ptx {
namespace {

constexpr std::uint32_t bytes_in_slot = slot_bytes(ProbeKind::pipeline);

/// The PTX operand to store in each word of a slot.
using Words = std::map<std::uint32_t, std::string>;

void require_free_names(std::string_view text) {
  for (const std::string_view name : {"%tuner_", "$tuner_"}) {
    if (text.find(name) == std::string_view::npos) continue;
    throw InputError(fmt::format("its PTX has a name that begins with {}, as probes' do", name));
  }
}

class ProbeWriter {
 public:
  ProbeWriter(const KernelText& kernel, const SiteGraph& graph, const StampLayout& layout)
      : kernel_(kernel), graph_(graph), layout_(layout) {}

  ProbedModule write() && {
    require_free_names(kernel_.before);
    require_free_names(kernel_.after);
    add("{}", kernel_.before);
    // Without an initial value, the constants might have no bytes in the cubin.
    add(".const .align 8 .b8 {}[{}] = {{1}};", ring_constants_name, sizeof(RingConstants));
    add("{}{{", kernel_.declaration);
    write_body();
    add("}}{}", kernel_.after);
    return std::move(module_);
  }

 private:
  template <class... Values>
  void add(fmt::format_string<Values...> form, Values&&... values) {
    const std::string lines = fmt::format(form, std::forward<Values>(values)...) + '\n';
    next_line_ += static_cast<std::uint32_t>(std::ranges::count(lines, '\n'));
    module_.text += lines;
  }

  void write_body() {
    std::set<std::size_t> retried;
    for (const std::size_t at : graph_.retries) retried.insert(kernel_.body[at].targets.front());
    std::uint32_t site = 0;
    for (std::size_t at = 0; at < kernel_.body.size(); ++at) {
      const Statement& statement = kernel_.body[at];
      require_free_names(statement.text);
      for (; site < graph_.sites.size() && graph_.sites[site].statement == at; ++site) {
        write_site(site);
      }
      if (retried.contains(at - 1)) add("$tuner_retry{}:", at - 1);
      if (graph_.retries.contains(at)) {
        add("{}{} {} $tuner_retry{};", statement.guard.empty() ? "" : "@", statement.guard,
            statement.name, statement.targets.front());
      } else {
        add("{}", statement.text);
      }
    }
  }

  void write_site(std::uint32_t site) {
    const TextSite& place = graph_.sites[site];
    if (place.exits) {
      write_exit(site);
      return;
    }
    if (site == 0) declare_registers();
    // This store makes the barrier block (see `defers_blocking`). The flush rewrites the word.
    if (place.behind_barrier) {
      module_.store_lines.insert(next_line_);
      add("@%tuner_on st.volatile.global.u32 [%tuner_slot], 0;");
    }
    read_clock(site);
    if (site == 0) start_up();
    store_stamps(layout_.stamps[site]);
    if (site != 0 && layout_.stamps[site].tag != 0) {
      add("add.u32 %tuner_written, %tuner_written, {};", bytes_in_slot);
      select_slot("%tuner_written");
    }
  }

  void write_exit(std::uint32_t site) {
    const std::string& guard = kernel_.body[graph_.sites[site].statement].guard;
    if (!guard.empty()) {
      add("@{} bra $tuner_stay{};", guard.starts_with('!') ? guard.substr(1) : '!' + guard, site);
    }
    read_clock(site);
    add("mov.u64 %tuner_wide, %globaltimer;");
    store_stamps(layout_.stamps[site]);
    add("add.u32 %tuner_written, %tuner_written, {};", bytes_in_slot);
    select_slot("0");
    add("mov.b64 {{%tuner_a, %tuner_b}}, %tuner_wide;");
    add("mov.u32 %tuner_c, %smid;");
    store({{record_word::tag, std::to_string(layout_.exit_tag)},
           {record_word::global_time, "%tuner_a"},
           {record_word::global_time + 1, "%tuner_b"},
           {record_word::bytes_written, "%tuner_written"},
           {record_word::sm, "%tuner_c"}});
    if (!guard.empty()) add("exit;\n$tuner_stay{}:", site);
  }

  /// Only `on`, `slot` and `written` live from the entry to the exit.
  void declare_registers() {
    add(".reg .pred %tuner_on;");
    add(".reg .b64 %tuner_slot, %tuner_wide;");
    add(".reg .b32 %tuner_written, %tuner_entry_time, %tuner_stamp<{}>;", graph_.sites.size());
    add(".reg .b32 %tuner_warp, %tuner_a, %tuner_b, %tuner_c;");
  }

  void read_clock(std::uint32_t site) {
    module_.sites_by_line[next_line_] = site;
    add("mov.u32 %tuner_stamp{}, %clock;", site);
  }

  /// Points `%tuner_slot` at slot 1 of the warp's ring. Only lane 0 stores, since diverged lanes
  /// would keep different counts.
  void start_up() {
    add("mov.u32 %tuner_entry_time, %globaltimer_lo;");
    count_warps_before_block();
    flatten("tid");
    add("shr.u32 %tuner_a, %tuner_a, 5;");
    add("add.u32 %tuner_warp, %tuner_warp, %tuner_a;");
    add("mov.u32 %tuner_a, %laneid;");
    add("setp.eq.u32 %tuner_on, %tuner_a, 0;");
    load("u32 %tuner_a", offsetof(RingConstants, rings));
    add("setp.lt.and.u32 %tuner_on, %tuner_warp, %tuner_a, %tuner_on;");
    load("u32 %tuner_a", offsetof(RingConstants, ring_bytes));
    load("u64 %tuner_slot", offsetof(RingConstants, address));
    add("mad.wide.u32 %tuner_slot, %tuner_warp, %tuner_a, %tuner_slot;");
    add("add.u64 %tuner_slot, %tuner_slot, {};", bytes_in_slot);
    add("mov.u32 %tuner_written, {};", bytes_in_slot);
  }

  void count_warps_before_block() {
    add("mov.u32 %tuner_warp, %ntid.x;");
    add("mov.u32 %tuner_a, %ntid.y;");
    add("mov.u32 %tuner_b, %ntid.z;");
    add("mul.lo.u32 %tuner_a, %tuner_a, %tuner_b;");
    add("mad.lo.u32 %tuner_warp, %tuner_warp, %tuner_a, {};", lanes_in_warp - 1);
    add("shr.u32 %tuner_warp, %tuner_warp, 5;");
    flatten("ctaid");
    add("mul.lo.u32 %tuner_warp, %tuner_warp, %tuner_a;");
  }

  /// Computes the linear `tid` or `ctaid` in `%tuner_a`.
  void flatten(std::string_view index) {
    add("mov.u32 %tuner_a, %{}.z;", index);
    for (const char axis : {'y', 'x'}) {
      add("mov.u32 %tuner_b, %n{}.{};", index, axis);
      add("mov.u32 %tuner_c, %{}.{};", index, axis);
      add("mad.lo.u32 %tuner_a, %tuner_a, %tuner_b, %tuner_c;");
    }
  }

  void load(std::string_view type_and_register, std::size_t offset_bytes) {
    add("ld.const.{}, [{}+{}];", type_and_register, ring_constants_name, offset_bytes);
  }

  /// Points `%tuner_slot` at `bytes` in the ring. Only the slot bits change, so no store leaves it.
  void select_slot(std::string_view bytes) {
    constexpr std::uint32_t second_where_third_else_first = 0xd8;
    load("u32 %tuner_c", offsetof(RingConstants, slot_bits));
    add("mov.b64 {{%tuner_a, %tuner_b}}, %tuner_slot;");
    add("lop3.b32 %tuner_a, %tuner_a, {}, %tuner_c, {:#x};", bytes, second_where_third_else_first);
    add("mov.b64 %tuner_slot, {{%tuner_a, %tuner_b}};");
  }

  void store_stamps(const Stamp& stamp) {
    Words words;
    for (const std::uint32_t site : stamp.stores) {
      if (site != 0) {
        words[layout_.stamps[site].word] = fmt::format("%tuner_stamp{}", site);
        continue;
      }
      // `%tuner_slot` still points at slot 1, so the negative offset reaches slot 0.
      store({{record_word::entry_clock, "%tuner_stamp0"},
             {record_word::entry_time, "%tuner_entry_time"}},
            -std::int64_t{bytes_in_slot});
    }
    // If the site has no tag, a 0 in its place lets one store write the first three timestamps.
    const bool fills_store = words.contains(1) && words.contains(3);
    if (fills_store || (stamp.tag != 0 && !words.empty())) {
      words[record_word::tag] = std::to_string(stamp.tag);
    }
    store(words);
  }

  /// Emits the widest vector stores that the words' alignment allows.
  void store(const Words& words, std::int64_t offset_bytes = 0) {
    for (auto next = words.begin(); next != words.end();) {
      const std::uint32_t first = next->first;
      const auto fills = [&](std::uint32_t count) {
        return first % count == 0 &&
               std::cmp_equal(std::distance(next, words.lower_bound(first + count)), count);
      };
      std::uint32_t count = 4;
      while (!fills(count)) count /= 2;
      std::vector<std::string_view> values;
      while (values.size() < count) values.emplace_back(next++->second);
      module_.store_lines.insert(next_line_);
      add("@%tuner_on st.global{}.u32 [%tuner_slot+{}], {{{}}};",
          count == 1 ? "" : fmt::format(".v{}", count), offset_bytes + std::int64_t{first} * 4,
          fmt::join(values, ", "));
    }
  }

  const KernelText& kernel_;
  const SiteGraph& graph_;
  const StampLayout& layout_;
  ProbedModule module_;
  std::uint32_t next_line_ = 1;
};

}  // namespace

ProbedModule write_probed_module(const KernelText& kernel, const SiteGraph& graph,
                                 const StampLayout& layout) {
  return ProbeWriter(kernel, graph, layout).write();
}

}  // namespace tuner::tracer::nvidia::ptx
