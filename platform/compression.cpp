#include "platform/compression.hpp"

#include <zstd.h>

#include "platform/errors.hpp"

namespace tuner {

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
  if (size > (1U << 30)) throw InputError("compressed data is damaged");
  Bytes bytes(size, '\0');
  if (ZSTD_decompress(bytes.data(), bytes.size(), frame.data(), frame.size()) != size) {
    throw InputError("compressed data is damaged");
  }
  return bytes;
}

}  // namespace tuner
