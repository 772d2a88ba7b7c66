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

  /// Here and below, a file that is damaged or no database throws InputError.
  Database(const Path& file, Access access);

  /// Several statements, with no parameters.
  void execute(const std::string& script);

  /// One statement. Values are only ever bound, never pasted in.
  std::vector<Row> query(const std::string& sql, const std::vector<Value>& values = {}) const;

  /// Whatever transaction is open, if any.
  void roll_back() noexcept;

  std::int64_t last_inserted_id() const;

 private:
  /// `cause` is the errno behind the error.
  [[noreturn]] void fail(const SQLite::Exception& error, int cause) const;

  Path file_;
  std::shared_ptr<SQLite::Database> connection_;
};

}  // namespace tuner
