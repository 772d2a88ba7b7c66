#include "platform/compression.hpp"

#include <lz4.h>
#include <zlib.h>
#include <zstd.h>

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

Bytes decompress(std::string_view frame) {
  // zstd reports an unknown size and a bad header as sizes too, both above this limit.
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  constexpr std::size_t best_ratio = 1 << 15;  // A block of 4 bytes gives at most 128 KiB.
  if (size > std::min(largest_bytes, frame.size() * best_ratio)) damaged();
  Bytes bytes(size, '\0');
  if (ZSTD_decompress(bytes.data(), bytes.size(), frame.data(), frame.size()) != size) {
    damaged();
  }
  return bytes;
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
