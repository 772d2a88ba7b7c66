#include "harness/store/ledger.hpp"

#include <fmt/core.h>

#include "harness/store/campaign_file.hpp"

namespace tuner::harness {
namespace {

constexpr const char* iteration_mark = "an iteration has ended";
constexpr std::int64_t failures_shown = 5;

}  // namespace

Spending read_spending(const CampaignFile& file) {
  Spending spending;
  const auto sum = [&](const char* value, const char* rows = "1") {
    return file.parse<double>(
        file.only_row(fmt::format("SELECT total({}) FROM spending WHERE {}", value, rows))[0]);
  };
  const auto whole = [](double count) { return static_cast<std::int64_t>(count); };
  spending.total = {{whole(sum("input_tokens")), whole(sum("cache_read_tokens")),
                     whole(sum("cache_write_tokens")), whole(sum("output_tokens")), sum("dollars")},
                    sum("gpu_seconds")};
  spending.requests =
      whole(sum("1", "input_tokens + cache_read_tokens + cache_write_tokens + output_tokens > 0"));
  spending.estimated_tokens = whole(sum("input_tokens + output_tokens", "state != 'stated'"));
  spending.estimated_dollars = sum("dollars", "state != 'stated'");
  spending.seconds = file.running_time().count();
  spending.failed_requests = whole(sum("1", "state = 'failed'"));
  for (const Database::Row& row :
       file.query("SELECT begun, purpose FROM spending WHERE state = 'failed' ORDER BY id LIMIT ? "
                  "OFFSET ?",
                  {failures_shown, spending.failed_requests - failures_shown})) {
    spending.last_failures.push_back({file.parse<std::time_t>(row[0]), row[1]});
  }
  if (!file.is_run_elsewhere()) return spending;
  for (const Database::Row& row :
       file.query("SELECT purpose, ? - begun FROM spending WHERE state = 'open'",
                  {std::int64_t{std::time(nullptr)}})) {
    spending.under_way.push_back(fmt::format("{}, for {} s", row[0], row[1]));
  }
  return spending;
}

void mark_iteration(const CampaignFile& file) {
  file.query("INSERT INTO spending (purpose, begun, state) VALUES (?, ?, 'stated')",
             {std::string(iteration_mark), std::int64_t{std::time(nullptr)}});
}

void mark_failure(const CampaignFile& file, const std::string& reason) {
  file.query("INSERT INTO spending (purpose, begun, state) VALUES (?, ?, 'failed')",
             {reason, std::int64_t{std::time(nullptr)}});
}

std::vector<std::int64_t> read_tokens_by_iteration(const CampaignFile& file) {
  std::vector<std::int64_t> totals{0};
  for (const Database::Row& row : file.query(
           "SELECT purpose, ifnull(input_tokens + cache_read_tokens + cache_write_tokens + "
           "output_tokens, 0) FROM spending WHERE state IN ('stated', 'estimated') ORDER BY id")) {
    totals.back() += file.parse<std::int64_t>(row[1]);
    if (row[0] == iteration_mark) totals.push_back(totals.back());
  }
  return totals;
}

Ledger::Ledger(CampaignFile& file, const Budget& budget, const std::optional<agent::Prices>& prices)
    : file_(file), budget_(budget) {
  file_.transact([&] {
    file_.query("UPDATE spending SET state = 'lost' WHERE state = 'open'");
    if (!prices) return;
    file_.query(
        "UPDATE spending SET dollars = (input_tokens * ? + cache_read_tokens * ? + "
        "cache_write_tokens * ? + output_tokens * ?) / 1e6 WHERE dollars = 0",
        {prices->input, prices->cache_read, prices->cache_write, prices->output});
  });
  count(read_spending(file).total, 1);
}

void Ledger::count(const Cost& cost, int sign) {
  tokens_ += sign * cost.usage.tokens();
  dollars_ += sign * cost.usage.dollars;
  gpu_seconds_ += sign * cost.gpu_seconds;
}

agent::OrStop<agent::Reservation> Ledger::reserve(const std::string& purpose, const Cost& at_most,
                                                  const Cost& held_back) {
  std::string shortage;
  const auto check = [&](const char* unit, auto spent, auto more, auto limit) {
    if (more == 0 || !limit || spent + more <= *limit || !shortage.empty()) return;
    shortage = fmt::format("the budget of {} {} does not cover {}", *limit, unit, purpose);
  };
  check("tokens", tokens_, at_most.usage.tokens(), budget_.tokens);
  check("dollars", dollars_, at_most.usage.dollars, budget_.dollars);
  check("GPU minutes", gpu_seconds_ / 60, (at_most.gpu_seconds + held_back.gpu_seconds) / 60,
        budget_.gpu_minutes);
  if (!shortage.empty()) return agent::Stop{agent::Stop::Kind::budget_used, shortage};
  file_.require_room();
  agent::Reservation reservation{};
  file_.transact([&] {
    file_.query("INSERT INTO spending (purpose, begun, state) VALUES (?, ?, '')",
                {purpose, std::int64_t{std::time(nullptr)}});
    reservation = agent::Reservation{file_.last_inserted_id()};
    write(reservation, "open", at_most);
  });
  try {
    file_.require_room();  // The transaction above may have consumed the reserved space.
  } catch (const DiskFull&) {
    postpone(reservation);
    throw;
  }
  count(open_[reservation] = at_most, 1);
  return reservation;
}

void Ledger::write(agent::Reservation reservation, const char* state, const Cost& cost) const {
  const agent::Usage& usage = cost.usage;
  file_.query(
      "UPDATE spending SET state = ?, input_tokens = ?, cache_read_tokens = ?, "
      "cache_write_tokens = ?, output_tokens = ?, dollars = ?, gpu_seconds = ? WHERE id = ?",
      {state, usage.input_tokens, usage.cache_read_tokens, usage.cache_write_tokens,
       usage.output_tokens, usage.dollars, cost.gpu_seconds,
       static_cast<std::int64_t>(reservation)});
}

void Ledger::settle(agent::Reservation reservation, const Cost& cost,
                    const std::function<void()>& with) {
  file_.transact([&] {
    write(reservation, cost.usage.estimated ? "estimated" : "stated", cost);
    with();
  });
  count(open_.extract(reservation).mapped(), -1);
  count(cost, 1);
}

void Ledger::postpone(agent::Reservation reservation) {
  file_.transact([&] {
    file_.query("DELETE FROM spending WHERE id = ?", {static_cast<std::int64_t>(reservation)});
  });
  open_.erase(reservation);
}

}  // namespace tuner::harness
