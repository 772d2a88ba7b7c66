#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "platform/files.hpp"

namespace SQLite {
class Database;
class Exception;
}  // namespace SQLite

namespace tuner {

class DiskFull : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A SQLiteCpp connection whose failures become DiskFull, InputError or std::runtime_error.
class Database {
 public:
  enum class Access : std::uint8_t { read, create };

  struct Blob {
    Bytes bytes;
  };
  using Value = std::variant<std::monostate, std::int64_t, double, std::string, Blob>;

  /// Every column as text or bytes; NULL is empty.
  using Row = std::vector<std::string>;

  /// The constructor and the methods throw InputError if the file is damaged or is not a database.
  Database(const Path& file, Access access);

  /// Runs several statements, which take no parameters.
  void execute(const std::string& script);

  /// Runs one statement. The values are bound, and never pasted into the SQL.
  std::vector<Row> query(const std::string& sql, const std::vector<Value>& values = {}) const;

  /// Rolls back the open transaction, if there is one.
  void roll_back() noexcept;

  std::int64_t last_inserted_id() const;

 private:
  /// `cause` is the errno behind the error.
  [[noreturn]] void fail(const SQLite::Exception& error, int cause) const;

  Path file_;
  std::shared_ptr<SQLite::Database> connection_;
};

}  // namespace tuner
