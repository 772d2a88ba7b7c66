// A capture on disk: capture.json, and chunks that are named by their checksums.
#pragma once

#include <optional>

#include "tracer/capture/capture.hpp"

namespace tuner::tracer {

/// A checksum takes longer than a copy from the GPU, so this many chunks are handled in parallel.
constexpr std::size_t chunks_at_once = 8;

Path chunk_file(const Path& folder, const std::string& checksum);

/// Stores a chunk and returns its checksum. Equal chunks are stored once. Any thread may call this.
std::string write_chunk(const Path& folder, std::string_view bytes);

/// The capture appears whole or not at all, and replaces nothing. Only its owner can read it: it
/// holds a program's data.
class CaptureWriter {
 public:
  /// Throws InputError if the folder holds anything, or cannot be made.
  explicit CaptureWriter(const Path& folder);

  /// Throws Unavailable if the disk has too little free space for the capture.
  void require_room(const Capture& capture) const;

  std::string add_chunk(std::string_view bytes) const { return write_chunk(draft_.path(), bytes); }

  void finish(const Capture& capture) const;

 private:
  Path folder_;
  TemporaryFolder draft_;
};

/// Reads and validates a capture. Throws InputError if a file is damaged or missing.
class CaptureFolder {
 public:
  static bool is_in(const Path& folder);

  explicit CaptureFolder(Path folder);

  /// The folder needs to hold only the chunks of the capture's buffers.
  CaptureFolder(Path folder, Capture capture, std::uint64_t bytes_in_chunk);

  const Path& path() const { return folder_; }
  const Capture& capture() const { return capture_; }
  std::uint64_t bytes_in_chunk() const { return bytes_in_chunk_; }
  Bytes chunk(const std::string& checksum) const;

  /// Reads a part of a buffer. `chunks` is the buffer's `before` or `after`.
  Bytes contents(const CapturedBuffer& buffer, const std::vector<std::string>& chunks,
                 AddressRange part) const;

 private:
  [[noreturn]] void fail(const std::string& problem) const;
  void require_consistency() const;

  Path folder_;
  Capture capture_;
  std::uint64_t bytes_in_chunk_ = chunk_bytes;
};

}  // namespace tuner::tracer
