// campaign.sqlite, as a file that survives a kill at any moment, and a full disk.
#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "platform/json.hpp"
#include "platform/storage/file_lock.hpp"
#include "platform/storage/reserved_space.hpp"
#include "platform/storage/sqlite.hpp"

namespace tuner::harness {

class CampaignFile {
 public:
  enum class Use : std::uint8_t {
    read,
    annotate,  ///< Write, beside the process that runs it.
    run,       ///< Only one process at a time.
  };

  /// The file appears only once `fill` has run. Throws InputError if there is one already.
  static void create(const Path& folder, const std::function<void(Database&)>& fill);

  static bool is_in(const Path& folder);

  /// Throws InputError if `create` would.
  static void require_none_in(const Path& folder);

  /// To be run, an earlier format is brought up to date.
  /// Throws InputError if the folder holds no campaign, a damaged one, or one of a later release.
  CampaignFile(const Path& folder, Use use);

  const Path& folder() const { return folder_; }
  int version() const { return version_; }
  bool is_run_elsewhere() const;

  std::vector<Database::Row> query(const std::string& statement,
                                   const std::vector<Database::Value>& values = {}) const {
    return database_.query(statement, values);
  }
  Database::Row only_row(const std::string& statement,
                         const std::vector<Database::Value>& values = {}) const;
  std::int64_t last_inserted_id() const { return database_.last_inserted_id(); }

  template <class T>
  T parse(const std::string& text) const {
    try {
      return Json::parse(text).get<T>();
    } catch (const Json::exception& error) {
      fail(error.what());
    }
  }

  /// All of it is stored, or none. On a full disk, `work` runs again, in space that was kept for
  /// that.
  void transact(const std::function<void()>& work);

  /// Call before anything is spent. Throws DiskFull if its result might not be stored.
  void require_room();

  /// In which a process has run the campaign. Each transaction stores it.
  std::chrono::duration<double> running_time() const;

  [[noreturn]] void fail(const std::string& damage) const;

 private:
  Path folder_;
  std::unique_ptr<FileLock> lock_;
  Database database_;
  int version_ = 0;
  std::chrono::duration<double> earlier_time_{0};
  std::chrono::steady_clock::time_point opened_ = std::chrono::steady_clock::now();
  ReservedSpace reserved_space_;
};

}  // namespace tuner::harness
