#include "tracer/instrument/backends.hpp"

#include <fmt/core.h>

#include <array>
#include <fstream>

#include "platform/errors.hpp"
#include "tracer/amd/backend.hpp"
#include "tracer/amd/binary/code_object.hpp"
#include "tracer/amd/binary/offload_bundle.hpp"
#include "tracer/nvidia/backend.hpp"
#include "tracer/nvidia/binary/container.hpp"

namespace tuner::tracer {
namespace {

/// Stops reading early if the file starts with no known magic number. The file is opened only once,
/// since it may be a pipe.
Bytes read_binary(const Path& path) {
  constexpr std::uint64_t largest_bytes = std::uint64_t{4} << 30;
  std::error_code no_file;
  if (is_directory(path, no_file)) throw InputError("is a folder, not a file");
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError(std::generic_category().message(errno));
  const std::uint64_t stated_bytes = is_regular_file(path, no_file) ? file_size(path) : 0;
  Bytes bytes;
  std::array<char, 65536> chunk{};
  while (file.read(chunk.data(), chunk.size()), file.gcount() > 0) {
    bytes.append(chunk.data(), static_cast<std::size_t>(file.gcount()));
    if (!nvidia::Container::may_start_with(bytes) && !amd::is_bundle(bytes)) break;
    if (std::max<std::uint64_t>(bytes.size(), stated_bytes) > largest_bytes) {
      throw InputError("larger than the limit of 4 GiB");
    }
  }
  return bytes;
}

}  // namespace

Backends::Backends(Path nvdisasm)
    : nvidia_(nvidia::make_backend(std::move(nvdisasm))), amd_(amd::make_backend()) {}

Backend& Backends::of(const Bytes& binary) const {
  return amd::is_code_object(binary) ? *amd_ : *nvidia_;
}

bool needs_nvdisasm(const Bytes& binary) { return !amd::is_code_object(binary); }

void for_each_binary(const Path& file, const BinaryFilter& filter, const BinaryVisitor& visit) {
  try {
    Bytes bytes = read_binary(file);
    const auto backend =
        amd::holds_code_objects(bytes) ? amd::make_backend() : nvidia::make_backend({});
    backend->for_each_binary(std::move(bytes), filter, visit);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file.string(), error.what()));
  }
}

}  // namespace tuner::tracer
