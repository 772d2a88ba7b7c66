#include "tracer/session/launch_copies.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "platform/errors.hpp"
#include "platform/text.hpp"
#include "tracer/capture/capture_folder.hpp"
#include "tracer/runtime/protocol/protocol.hpp"

namespace tuner::tracer {
namespace {

/// Reads every chunk that is sent before it throws, so that the channel stays usable.
void receive_chunks(const Channel& channel, const Path& folder, Capture& capture) {
  std::vector<std::pair<CapturedBuffer*, std::future<std::string>>> checksums;
  for (CapturedBuffer& buffer : capture.buffers) {
    for (const AddressRange chunk : buffer.range.chunks()) {
      std::optional<Bytes> bytes = channel.receive();
      if (!bytes || bytes->size() != chunk.bytes) {
        throw Unavailable("its process ended or failed while it was copied");
      }
      if (checksums.size() >= chunks_at_once) {
        checksums[checksums.size() - chunks_at_once].second.wait();
      }
      // The future outlives the task, so the task takes the bytes out of its own state.
      checksums.emplace_back(
          &buffer, std::async(std::launch::async, [&folder, held = *std::move(bytes)]() mutable {
            const Bytes contents = std::move(held);
            return write_chunk(folder, contents);
          }));
    }
  }
  for (auto& [buffer, checksum] : checksums) buffer->before.push_back(checksum.get());
}

}  // namespace

bool LaunchCopies::wants(const Key& key) {
  Copy& copy = copies_[key];
  if (copy.capture || !copy.problem.empty()) return false;
  if (copies_read_ < limits_.copies) return true;
  copy.problem = fmt::format("only the first {} kernels and shapes are copied", limits_.copies);
  return false;
}

void LaunchCopies::receive(const Channel& channel, const Key& key, Capture capture) {
  Copy& copy = copies_[key];
  if (copy.capture) {  // Another process was faster.
    protocol::send(channel, protocol::Decision{});
    return;
  }
  const auto problem = make_room(capture.buffer_bytes());
  protocol::send(channel, protocol::Decision{.trace = !problem});
  if (problem) {
    copy.problem = *problem;
    return;
  }
  ++copies_read_;
  read_bytes_ += capture.buffer_bytes();
  try {
    receive_chunks(channel, folder(), capture);
    copy.capture = std::move(capture);
    copy.folder = folder();
  } catch (const std::runtime_error& error) {
    copy.problem = error.what();
    remove_unused_chunks();
  }
}

std::vector<LaunchCopies::Key> LaunchCopies::longest_first() const {
  std::vector<Key> keys;
  for (const auto& [key, copy] : copies_) {
    if (copy.capture && copy.span_ns > 0) keys.push_back(key);
  }
  std::ranges::stable_sort(keys, std::greater(),
                           [&](const Key& key) { return copies_.at(key).span_ns; });
  return keys;
}

std::map<std::string, std::uint64_t> LaunchCopies::chunk_sizes() const {
  std::map<std::string, std::uint64_t> sizes;
  for (const auto& [key, copy] : copies_) {
    if (!copy.capture) continue;
    for (const CapturedBuffer& buffer : copy.capture->buffers) {
      for (std::size_t index = 0; const AddressRange chunk : buffer.range.chunks()) {
        sizes[buffer.before.at(index++)] = chunk.bytes;
      }
    }
  }
  return sizes;
}

std::uint64_t LaunchCopies::stored_bytes() const {
  std::uint64_t sum = 0;
  for (const auto& [checksum, bytes] : chunk_sizes()) sum += bytes;
  return sum;
}

void LaunchCopies::remove_unused_chunks() const {
  const auto used = chunk_sizes();
  std::error_code ignored;
  for (const Path& file :
       std::vector<Path>(std::filesystem::directory_iterator(folder(), ignored), {})) {
    if (!used.contains(file.stem())) remove(file, ignored);
  }
}

std::optional<std::string> LaunchCopies::make_room(std::uint64_t bytes) {
  const std::string size = "the allocations that it points to take " + describe_bytes(bytes);
  if (bytes > limits_.bytes_of_one) {
    return fmt::format("{}, and a copy may take {}", size, describe_bytes(limits_.bytes_of_one));
  }
  if (read_bytes_ + bytes > limits_.read_bytes) {
    return fmt::format("{}, and earlier copies have used up the {} that are read from the GPU",
                       size, describe_bytes(limits_.read_bytes));
  }
  std::error_code unknown;
  const std::uint64_t free_bytes = space(folder(), unknown).available;
  const std::uint64_t room =
      std::min(limits_.stored_bytes, unknown ? 0 : free_bytes / 2 + stored_bytes() / 2);
  const std::string full = fmt::format("all copies together have {} in {}", describe_bytes(room),
                                       folder().parent_path().string());
  // The new launch's length is not known yet, so the longest copy so far never gives way to it.
  for (std::vector<Key> keys = longest_first();
       bytes <= room && stored_bytes() + bytes > room && keys.size() > 1; keys.pop_back()) {
    Copy& shortest = copies_.at(keys.back());
    shortest.capture.reset();
    shortest.problem = "its copy gave way to that of a later kernel, since " + full;
    remove_unused_chunks();
  }
  if (stored_bytes() + bytes <= room) return std::nullopt;
  return fmt::format("{}, and {}", size, full);
}

std::vector<LaunchCopies::Key> LaunchCopies::keep_longest() {
  std::vector<Key> keys = longest_first();
  for (; keys.size() > limits_.measured; keys.pop_back()) {
    Copy& copy = copies_.at(keys.back());
    copy.capture.reset();
    copy.problem = fmt::format("only the {} longest kernels are measured", limits_.measured);
  }
  return keys;
}

}  // namespace tuner::tracer
