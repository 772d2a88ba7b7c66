#include "tracer/session/launch_copies.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "platform/errors.hpp"
#include "platform/text.hpp"
#include "tracer/capture/capture_folder.hpp"

namespace tuner::tracer {
namespace {

/// A checksum becomes a file's name, and the program that sends it may not be trusted. The process
/// that reads the chunk checks its contents.
bool is_checksum(const std::string& text) {
  return text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

/// The sum cannot overflow, whatever sizes a program claims.
std::uint64_t claimed_bytes(const Capture& capture) {
  constexpr std::uint64_t beyond_any_limit = std::uint64_t{1} << 60;
  std::uint64_t sum = 0;
  for (const CapturedBuffer& buffer : capture.buffers) {
    sum = std::min(sum + std::min(buffer.range.bytes, beyond_any_limit), beyond_any_limit);
  }
  return sum;
}

std::vector<std::string> receive_checksums(const Channel& channel, std::size_t most) {
  const auto message = protocol::receive(channel);
  if (!message) throw Unavailable("its process ended while it was copied");
  if (const auto* failed = std::get_if<protocol::NotCopied>(&*message)) {
    throw Unavailable(failed->reason);
  }
  const auto& checksums = std::get<protocol::Chunks>(*message).checksums;
  if (checksums.empty() || checksums.size() > most ||
      !std::ranges::all_of(checksums, is_checksum)) {
    throw std::invalid_argument("the chunks of its copy make no sense");
  }
  return checksums;
}

}  // namespace

bool LaunchCopies::wants(const Key& key) {
  Copy& copy = copies_[key];
  if (copy.capture || !copy.problem.empty()) return false;
  if (copies_read_ < limits_.copies) return true;
  copy.problem = fmt::format("only the first {} kernels and shapes are copied", limits_.copies);
  return false;
}

/// A chunk that cannot be written fails the copy only at its end, so that the channel stays usable.
void LaunchCopies::receive_chunks(const Channel& channel, Capture& capture) {
  std::vector<std::pair<CapturedBuffer*, std::uint64_t>> chunks;
  for (CapturedBuffer& buffer : capture.buffers) {
    buffer.before.clear();
    for (const AddressRange chunk : buffer.range.chunks(protocol::copy_chunk_bytes)) {
      chunks.emplace_back(&buffer, chunk.bytes);
    }
  }
  std::exception_ptr failure;
  for (std::size_t done = 0; done < chunks.size();) {
    const std::vector<std::string> checksums = receive_checksums(channel, chunks.size() - done);
    protocol::Missing missing;
    std::set<std::string> asked;
    for (std::size_t index = 0; index < checksums.size(); ++index) {
      chunks[done + index].first->before.push_back(checksums[index]);
      if (!chunk_sizes_.contains(checksums[index]) && asked.insert(checksums[index]).second) {
        missing.indices.push_back(index);
      }
    }
    protocol::send(channel, missing);
    for (const std::size_t index : missing.indices) {
      const std::optional<Bytes> bytes = channel.receive();
      if (!bytes || bytes->size() != chunks[done + index].second) {
        throw Unavailable("its process ended or failed while it was copied");
      }
      try {
        write_file(chunk_file(folder(), checksums[index]), *bytes);
        chunk_sizes_[checksums[index]] = bytes->size();
      } catch (const std::runtime_error&) {
        failure = std::current_exception();
      }
    }
    done += checksums.size();
  }
  if (failure) std::rethrow_exception(failure);
}

bool LaunchCopies::receive(const Channel& channel, const Key& key, protocol::Copy offer) {
  Copy& copy = copies_[key];
  if (copy.capture) {  // Another process was faster.
    protocol::send(channel, protocol::Decision{});
    return false;
  }
  const std::uint64_t bytes = claimed_bytes(offer.capture);
  const auto problem = make_room(bytes);
  protocol::send(channel, protocol::Decision{.trace = !problem});
  if (problem) {
    copy.problem = *problem;
    return false;
  }
  ++copies_read_;
  read_bytes_ += bytes;
  try {
    receive_chunks(channel, offer.capture);
    copy.capture = std::move(offer.capture);
    copy.occupancy = offer.occupancy;
  } catch (const std::runtime_error& error) {
    copy.problem = error.what();
    remove_unused_chunks();
  }
  protocol::send(channel, protocol::Decision{.trace = copy.capture.has_value()});
  return copy.capture.has_value();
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

std::uint64_t LaunchCopies::stored_bytes() const {
  std::uint64_t sum = 0;
  for (const auto& [checksum, bytes] : chunk_sizes_) sum += bytes;
  return sum;
}

void LaunchCopies::remove_unused_chunks() {
  std::set<std::string_view> used;
  for (const auto& [key, copy] : copies_) {
    if (!copy.capture) continue;
    for (const CapturedBuffer& buffer : copy.capture->buffers) {
      used.insert(buffer.before.begin(), buffer.before.end());
    }
  }
  std::erase_if(chunk_sizes_, [&](const auto& chunk) {
    if (used.contains(chunk.first)) return false;
    std::error_code ignored;
    remove(chunk_file(folder(), chunk.first), ignored);
    return true;
  });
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

}  // namespace tuner::tracer
