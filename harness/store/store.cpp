#include "harness/store/store.hpp"

#include <utility>

#include "agent/interface/lineages.hpp"
#include "harness/store/campaign_file.hpp"
#include "harness/store/ledger.hpp"
#include "platform/compression.hpp"
#include "platform/hash.hpp"

namespace tuner::agent {

// NOLINTBEGIN(misc-use-internal-linkage): nlohmann::json finds these by ADL.
void to_json(Json& json, const Trial& value) {
  TUNER_WRITE(number, parent, lineage, source_sha256, knobs, hypothesis, predicted_gain_percent,
              verdict, complaint, score, stall_shares, cause_gains);
}

void from_json(const Json& json, Trial& value) {
  TUNER_READ(number, parent, lineage, source_sha256, knobs, hypothesis, predicted_gain_percent,
             verdict, complaint, score, stall_shares);
  TUNER_READ_IF_THERE(cause_gains);
}
// NOLINTEND(misc-use-internal-linkage)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SweepPoint, knobs, score, complaint)

}  // namespace tuner::agent

namespace tuner::harness {

using Use = CampaignFile::Use;

Store Store::create(const Path& folder, const Header& header, const Setup& setup) {
  CampaignFile::create(folder, [&](Database& database) {
    database.query("INSERT INTO campaign (header, setup) VALUES (?, ?)",
                   {dump(header), dump(setup)});
  });
  return take(folder);
}

Store Store::take(const Path& folder) {
  return Store(std::make_shared<CampaignFile>(folder, Use::run));
}

Store Store::open(const Path& folder) {
  return Store(std::make_shared<CampaignFile>(folder, Use::read));
}

bool Store::is_in(const Path& folder) { return CampaignFile::is_in(folder); }

void Store::add_hint(const Path& folder, const std::string& text) {
  CampaignFile file(folder, Use::annotate);
  file.transact([&] { file.query("INSERT INTO hints (text) VALUES (?)", {text}); });
}

void Store::reopen(const Header& header, const Setup& setup) {
  file_->transact([&] {
    file_->query("UPDATE campaign SET header = ?, setup = ?, stopped = NULL",
                 {dump(header), dump(setup)});
  });
}

void Store::finish(const std::string& stopped) {
  file_->transact([&] { file_->query("UPDATE campaign SET stopped = ?", {stopped}); });
}

void Store::compact() {
  const agent::History trials = history();
  if (trials.empty()) return;
  file_->transact([&] {
    file_->query(
        "DELETE FROM traces WHERE answer NOT IN "
        "(SELECT answer FROM iterations WHERE number IN (0, ?))",
        {std::int64_t{best_of(trials).number}});
  });
  file_->query("VACUUM");
}

std::int64_t Store::insert(Answer answer, const std::string& job_key) {
  const std::vector<ShapeTrace> traces = std::exchange(answer.traces, {});
  file_->query("INSERT INTO answers (job_key, json) VALUES (?, ?)", {job_key, dump(answer)});
  const std::int64_t id = file_->last_inserted_id();
  for (const ShapeTrace& each : traces) {
    file_->query("INSERT INTO traces (answer, shape, of_reference, json_zstd) VALUES (?, ?, ?, ?)",
                 {id, each.shape, std::int64_t{each.of_reference ? 1 : 0},
                  Database::Blob{compress(dump(each.trace))}});
  }
  return id;
}

std::string Store::insert(const std::string& source) {
  std::string hash = sha256(source);
  file_->query("INSERT OR IGNORE INTO sources VALUES (?, ?)", {hash, source});
  return hash;
}

void Store::add(const Iteration& iteration, const agent::Trial& trial, const std::string& step,
                const std::string& job_key) {
  file_->query("INSERT INTO iterations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
               {std::int64_t{iteration.number}, insert(iteration.candidate.source),
                dump(iteration.candidate.knobs), iteration.hypothesis, iteration.cubin_sha256,
                insert(iteration.answer, job_key), name_of(trial.verdict),
                trial.score ? Database::Value(*trial.score) : Database::Value(), iteration.report});
  file_->query("INSERT INTO trials VALUES (?, ?, ?)",
               {std::int64_t{iteration.number}, step, dump(trial)});
  mark_iteration(*file_);
}

void Store::add(const agent::SweepPoint& point, const std::string& source, const Answer& answer,
                const std::string& step, const std::string& job_key) {
  file_->query("INSERT INTO sweep_points VALUES (?, ?, ?, ?)",
               {step, insert(source), insert(answer, job_key), dump(point)});
}

void Store::add_experiment(const std::string& report, const Answer& answer, const std::string& step,
                           const std::string& job_key) {
  file_->query("INSERT INTO experiments VALUES (?, ?, ?)", {step, insert(answer, job_key), report});
}

void Store::set_confirmation(const std::optional<Answer>& answer, const std::string& job_key) {
  file_->query("UPDATE campaign SET confirmation = ?",
               {answer ? Database::Value(insert(*answer, job_key)) : Database::Value()});
}

void Store::refute(const agent::Trial& trial) {
  const std::int64_t number = trial.number;
  file_->query("INSERT INTO refutations SELECT ?, confirmation FROM campaign", {number});
  file_->query("UPDATE iterations SET verdict = ?, score = NULL WHERE number = ?",
               {name_of(trial.verdict), number});
  file_->query("UPDATE trials SET json = ? WHERE number = ?", {dump(trial), number});
  set_confirmation(std::nullopt);
}

Header Store::header() const {
  return file_->parse<Header>(file_->only_row("SELECT header FROM campaign")[0]);
}

Setup Store::setup() const {
  return file_->parse<Setup>(file_->only_row("SELECT setup FROM campaign")[0]);
}

bool Store::is_running() const { return file_->is_run_elsewhere(); }

Answer Store::load_answer(const std::string& id, Traces traces) const {
  auto answer =
      file_->parse<Answer>(file_->only_row("SELECT json FROM answers WHERE id = ?", {id})[0]);
  if (traces == Traces::without) return answer;
  for (const Database::Row& trace : file_->query(
           "SELECT shape, of_reference, json_zstd FROM traces WHERE answer = ? ORDER BY id",
           {id})) {
    answer.traces.push_back(
        {trace[0], trace[1] == "1", file_->parse<tracer::Trace>(decompress(trace[2]))});
  }
  return answer;
}

Iteration Store::iteration(int number, Traces traces) const {
  const Database::Row row = file_->only_row(
      "SELECT text, knobs, hypothesis, cubin_sha256, answer, report FROM iterations "
      "JOIN sources ON sha256 = source_sha256 WHERE number = ?",
      {std::int64_t{number}});
  return {number,
          {row[0], file_->parse<agent::KnobValues>(row[1])},
          row[2],
          row[3],
          load_answer(row[4], traces),
          row[5],
          find_refutation(number)};
}

std::optional<Answer> Store::find_refutation(int number) const {
  if (file_->version() < 3) return std::nullopt;
  const auto rows =
      file_->query("SELECT answer FROM refutations WHERE number = ?", {std::int64_t{number}});
  return rows.empty() ? std::nullopt : std::optional(load_answer(rows[0][0]));
}

std::vector<int> Store::refuted() const {
  std::vector<int> numbers;
  if (file_->version() < 3) return numbers;
  for (const Database::Row& row :
       file_->query("SELECT number FROM refutations JOIN trials USING (number) ORDER BY answer")) {
    numbers.push_back(file_->parse<int>(row[0]));
  }
  return numbers;
}

agent::History Store::history() const {
  agent::History history;
  const auto count = file_->parse<int>(file_->only_row("SELECT count(*) FROM iterations")[0]);
  for (int number = 0; number < count; ++number) {
    const agent::Trial& trial = history.emplace_back(file_->parse<agent::Trial>(
        file_->only_row("SELECT json FROM trials WHERE number = ?", {std::int64_t{number}})[0]));
    if (trial.number != number || trial.parent < 0 || trial.parent >= std::max(number, 1) ||
        trial.lineage < 0 || trial.lineage > number) {
      file_->fail("its iterations are out of order");
    }
  }
  return history;
}

std::optional<Answer> Store::confirmation() const {
  const std::string id = file_->only_row("SELECT confirmation FROM campaign")[0];
  return id.empty() ? std::nullopt : std::optional(load_answer(id));
}

CampaignRecord Store::load() const {
  CampaignRecord record;
  file_->query("BEGIN");  // One transaction gives a consistent snapshot.
  record.header = header();
  record.history = history();
  if (!record.history.empty()) {
    record.seed = iteration(0);
    record.leader = iteration(best_of(record.history).number);
  }
  record.running = is_running();
  record.confirmation = confirmation();
  record.refuted = refuted();
  if (const std::string reason = file_->only_row("SELECT stopped FROM campaign")[0];
      !reason.empty()) {
    record.stopped = reason;
  }
  record.setup = setup();
  record.spending = read_spending(*file_);
  record.sweep_points = sweep_points();
  record.hints = hints();
  file_->query("COMMIT");
  return record;
}

std::optional<int> Store::find_iteration(const std::string& step) const {
  const auto rows = file_->query("SELECT number FROM trials WHERE step = ?", {step});
  return rows.empty() ? std::nullopt : std::optional(file_->parse<int>(rows[0][0]));
}

std::optional<agent::SweepPoint> Store::find_sweep_point(const std::string& step) const {
  const auto rows = file_->query("SELECT json FROM sweep_points WHERE step = ?", {step});
  return rows.empty() ? std::nullopt : std::optional(file_->parse<agent::SweepPoint>(rows[0][0]));
}

std::optional<std::string> Store::find_experiment(const std::string& step) const {
  const auto rows = file_->query("SELECT report FROM experiments WHERE step = ?", {step});
  return rows.empty() ? std::nullopt : std::optional(rows[0][0]);
}

std::optional<Answer> Store::find_answer(const std::string& job_key) const {
  // Prefer an answer with traces, since it serves both traced and untraced jobs.
  const auto rows = file_->query(
      "SELECT id FROM answers WHERE job_key = ? "
      "ORDER BY NOT EXISTS (SELECT 1 FROM traces WHERE answer = answers.id), id LIMIT 1",
      {job_key});
  return rows.empty() ? std::nullopt : std::optional(load_answer(rows[0][0]));
}

std::int64_t Store::sweep_points() const {
  return file_->parse<std::int64_t>(file_->only_row("SELECT count(*) FROM sweep_points")[0]);
}

std::vector<std::string> Store::hints() const {
  std::vector<std::string> texts;
  for (Database::Row& row : file_->query("SELECT text FROM hints ORDER BY id")) {
    texts.push_back(std::move(row[0]));
  }
  return texts;
}

}  // namespace tuner::harness
