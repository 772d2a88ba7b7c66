#pragma once

#include <string_view>

#include "platform/files.hpp"

namespace tuner {

/// One zstd frame.
Bytes compress(std::string_view bytes);

/// Any number of zstd frames, with or without their sizes. Throws InputError if one is damaged, or
/// the result would exceed 1 GiB.
Bytes decompress(std::string_view frames);

/// A zlib stream, which may be followed by anything. Throws InputError likewise.
Bytes decompress_zlib(std::string_view stream, std::size_t size);

/// A bare LZ4 block, which does not know its own size. Throws InputError likewise.
Bytes decompress_lz4_block(std::string_view block, std::size_t size);

}  // namespace tuner
