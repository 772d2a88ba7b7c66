#include "platform/storage/sqlite.hpp"

#include <SQLiteCpp/SQLiteCpp.h>
#include <fmt/core.h>
#include <sqlite3.h>

#include <cerrno>

#include "platform/errors.hpp"

namespace tuner {
namespace {

constexpr int lock_wait_milliseconds = 60'000;

void bind_value(SQLite::Statement& statement, int position, const Database::Value& value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) statement.bind(position, *whole);
  if (const auto* real = std::get_if<double>(&value)) statement.bind(position, *real);
  if (const auto* text = std::get_if<std::string>(&value)) statement.bindNoCopy(position, *text);
  if (const auto* blob = std::get_if<Database::Blob>(&value)) {
    statement.bindNoCopy(position, blob->bytes.data(), static_cast<int>(blob->bytes.size()));
  }
}

}  // namespace

Database::Database(const Path& file, Access access) : file_(file) {
  // Even a reader opens the file for writing, since it may have to roll back the transaction of a
  // killed writer. On a write-protected file, SQLite falls back to read-only.
  const int flags = SQLite::OPEN_READWRITE | (access == Access::create ? SQLite::OPEN_CREATE : 0);
  try {
    connection_ =
        std::make_shared<SQLite::Database>(absolute(file).string(), flags, lock_wait_milliseconds);
  } catch (const SQLite::Exception& error) {
    fail(error, errno);
  }
  if (access == Access::read) execute("PRAGMA query_only = ON");
}

void Database::fail(const SQLite::Exception& error, int cause) const {
  const int status = error.getErrorCode();
  // An exceeded quota, or a file system that reports a full disk late, shows as SQLITE_IOERR. No
  // room for the journal shows as SQLITE_CANTOPEN.
  if (status == SQLITE_FULL || ((status == SQLITE_IOERR || status == SQLITE_CANTOPEN) &&
                                (cause == ENOSPC || cause == EDQUOT))) {
    throw DiskFull(fmt::format("{}: the disk is full", file_.string()));
  }
  const std::string message = fmt::format("{}: {}", file_.string(), error.what());
  if (status == SQLITE_IOERR || status == SQLITE_BUSY) throw std::runtime_error(message);
  throw InputError(message);
}

void Database::execute(const std::string& script) {
  try {
    connection_->exec(script);
  } catch (const SQLite::Exception& error) {
    fail(error, sqlite3_system_errno(connection_->getHandle()));
  }
}

std::vector<Database::Row> Database::query(const std::string& sql,
                                           const std::vector<Value>& values) const {
  try {
    SQLite::Statement statement(*connection_, sql);
    for (int position = 0; const Value& value : values) bind_value(statement, ++position, value);
    std::vector<Row> rows;
    while (statement.executeStep()) {
      Row& row = rows.emplace_back();
      for (int column = 0; column < statement.getColumnCount(); ++column) {
        row.push_back(statement.getColumn(column).getString());
      }
    }
    return rows;
  } catch (const SQLite::Exception& error) {
    fail(error, sqlite3_system_errno(connection_->getHandle()));
  }
}

void Database::roll_back() noexcept { connection_->tryExec("ROLLBACK"); }

std::int64_t Database::last_inserted_id() const { return connection_->getLastInsertRowid(); }

}  // namespace tuner
