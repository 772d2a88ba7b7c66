#include "platform/compression.hpp"

#include <lz4.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>

#include "platform/errors.hpp"

namespace tuner {
namespace {

constexpr std::size_t largest_bytes = std::size_t{1} << 30;

[[noreturn]] void damaged() { throw InputError("compressed data is damaged"); }

}  // namespace

Bytes compress(std::string_view bytes) {
  constexpr int level = 9;
  Bytes frame(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size =
      ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), level);
  if (ZSTD_isError(size) != 0) throw std::runtime_error(ZSTD_getErrorName(size));
  frame.resize(size);
  return frame;
}

Bytes decompress(std::string_view frames) {
  constexpr std::size_t best_ratio = 1 << 15;  // A block of 4 bytes gives at most 128 KiB.
  constexpr std::size_t usual_ratio = 8;
  if (frames.empty()) damaged();
  const std::size_t most = std::min(largest_bytes, frames.size() * best_ratio);
  // A frame from a pipe states no size, and more frames may follow, so the first size is a guess.
  // zstd's streaming API needs no size, but allocates whatever window a frame asks for.
  const std::size_t stated = ZSTD_getFrameContentSize(frames.data(), frames.size());
  for (std::size_t room = stated > 0 && stated <= most ? stated : usual_ratio * frames.size();;
       room *= 2) {
    Bytes bytes(std::min(room, most), '\0');
    const std::size_t size =
        ZSTD_decompress(bytes.data(), bytes.size(), frames.data(), frames.size());
    if (ZSTD_isError(size) == 0) {
      bytes.resize(size);
      return bytes;
    }
    if (ZSTD_getErrorCode(size) != ZSTD_error_dstSize_tooSmall) damaged();
    if (bytes.size() == largest_bytes) throw InputError("compressed data unpacks to over 1 GiB");
    if (bytes.size() == most) damaged();
  }
}

Bytes decompress_zlib(std::string_view stream, std::size_t size) {
  constexpr std::size_t best_ratio = 1032;
  if (size > std::min(largest_bytes, stream.size() * best_ratio)) damaged();
  Bytes bytes(size, '\0');
  uLongf written = size;
  if (uncompress(reinterpret_cast<Bytef*>(bytes.data()), &written,
                 reinterpret_cast<const Bytef*>(stream.data()), stream.size()) != Z_OK ||
      written != size) {
    damaged();
  }
  return bytes;
}

Bytes decompress_lz4_block(std::string_view block, std::size_t size) {
  constexpr std::size_t best_ratio = 255;
  if (block.size() > largest_bytes || size > std::min(largest_bytes, block.size() * best_ratio)) {
    damaged();
  }
  Bytes bytes(size, '\0');
  const int room = static_cast<int>(size);
  if (LZ4_decompress_safe(block.data(), bytes.data(), static_cast<int>(block.size()), room) !=
      room) {
    damaged();
  }
  return bytes;
}

}  // namespace tuner
