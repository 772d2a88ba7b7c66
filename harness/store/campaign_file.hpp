// Wraps campaign.sqlite so that it survives a kill at any moment, and a full disk.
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
    annotate,  ///< Writes while another process may be running the campaign.
    run,       ///< Runs the campaign, which only one process may do at a time.
  };

  /// The file appears only once `fill` has run. Throws InputError if there is one already.
  static void create(const Path& folder, const std::function<void(Database&)>& fill);

  static bool is_in(const Path& folder);

  /// Throws InputError if `create` would.
  static void require_none_in(const Path& folder);

  /// `Use::run` upgrades an older schema. Throws InputError if the folder holds no campaign, a
  /// damaged one, or one from a later release.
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
      return parse_json(text).get<T>();
    } catch (const Json::exception& error) {
      fail(error.what());
    }
  }

  /// Runs `work` in one transaction. If the disk is full, it frees the reserved space and retries.
  void transact(const std::function<void()>& work);

  /// Call this before spending anything. Throws DiskFull if the result might not fit on disk.
  void require_room();

  /// Returns the total time for which processes have run the campaign. Each transaction stores it.
  std::chrono::duration<double> running_time() const;
  void save_running_time() {
    transact([] {});
  }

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
