#pragma once

#include <string_view>

#include "platform/files.hpp"

namespace tuner {

/// One zstd frame.
Bytes compress(std::string_view bytes);

/// Throws InputError if the frame is damaged or would exceed 1 GiB.
Bytes decompress(std::string_view frame);

/// A bare LZ4 block, which does not know its own size. Throws InputError likewise.
Bytes decompress_lz4_block(std::string_view block, std::size_t size);

}  // namespace tuner
