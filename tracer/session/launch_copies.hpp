// The private copies that `tuner trace` takes: one for each kernel and shape.
#pragma once

#include <map>
#include <optional>

#include "platform/process/channel.hpp"
#include "platform/process/watched_folder.hpp"
#include "tracer/runtime/protocol/protocol.hpp"

namespace tuner::tracer {

constexpr const char* uncopied_textures = "it uses textures or surfaces, which are not copied";

struct CopyLimits {
  static constexpr std::uint64_t gibibyte = std::uint64_t{1} << 30;

  std::uint64_t bytes_of_one = 4 * gibibyte;
  /// Equal chunks are stored once. No more than half of the disk's free space is used, either.
  std::uint64_t stored_bytes = 16 * gibibyte;
  /// These two bound the time for which the program is held.
  std::uint64_t read_bytes = 64 * gibibyte;
  std::size_t copies = 256;
};

class LaunchCopies {
 public:
  struct Key {
    std::string binary_sha256;
    std::string kernel;
    std::array<std::uint32_t, 3> grid{};
    std::array<std::uint32_t, 3> block{};
    std::uint32_t cluster_blocks = 1;

    auto operator<=>(const Key&) const = default;
  };

  struct Copy {
    std::optional<Capture> capture;
    Occupancy occupancy;
    std::string problem;        ///< Why there is no capture, if one was tried.
    std::uint64_t span_ns = 0;  ///< 0 until the launch has been traced.
  };

  explicit LaunchCopies(CopyLimits limits) : limits_(limits) {}

  /// The folder is removed with this object.
  const Path& folder() const { return folder_.path(); }

  Copy& operator[](const Key& key) { return copies_[key]; }

  /// Whether to take a copy now. If a limit forbids it, that becomes the copy's problem.
  bool wants(const Key& key);

  /// Answers a `protocol::Copy`, and stores the chunks that follow it. Returns whether it is whole.
  bool receive(const Channel& channel, const Key& key, protocol::Copy offer);

 private:
  /// Returns those that have a capture and a trace.
  std::vector<Key> longest_first() const;
  void receive_chunks(const Channel& channel, Capture& capture);
  std::uint64_t stored_bytes() const;
  void remove_unused_chunks();
  /// Drops the copies of short launches if it must. Returns why there is no room, if there is none.
  std::optional<std::string> make_room(std::uint64_t bytes);

  CopyLimits limits_;
  WatchedFolder folder_;
  std::map<Key, Copy> copies_;
  std::map<std::string, std::uint64_t> chunk_sizes_;  ///< Of the stored chunks, by checksum.
  std::size_t copies_read_ = 0;
  std::uint64_t read_bytes_ = 0;
};

}  // namespace tuner::tracer
