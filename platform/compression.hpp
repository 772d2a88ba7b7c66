#pragma once

#include <string_view>

#include "platform/files.hpp"

namespace tuner {

/// Returns one zstd frame.
Bytes compress(std::string_view bytes);

/// Accepts any number of zstd frames, with or without stated sizes. Throws InputError if one is
/// damaged, or if the result would exceed 1 GiB.
Bytes decompress(std::string_view frames);

/// Ignores any bytes after the zlib stream. Throws InputError as `decompress` does.
Bytes decompress_zlib(std::string_view stream, std::size_t size);

/// A bare LZ4 block does not store its `size`. Throws InputError as `decompress` does.
Bytes decompress_lz4_block(std::string_view block, std::size_t size);

}  // namespace tuner
