#include "harness/scaffold/captured_tensors.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "platform/errors.hpp"
#include "tracer/binary/module_data.hpp"
#include "tracer/trace/tensor_map.hpp"

namespace tuner::harness {
namespace {

using tracer::AddressRange;
using tracer::Capture;
using tracer::CapturedBuffer;
using Use = CapturedTensor::Use;

/// What lies further on in an allocation may be another tensor's.
constexpr std::size_t telling_bytes = 64 << 10;
/// An output's last elements may have kept their values by chance. Frameworks round sizes to this.
constexpr std::uint64_t output_unit_bytes = 512;

std::uint64_t word_at(std::string_view bytes, std::size_t offset) {
  std::uint64_t word = 0;
  std::memcpy(&word, &bytes[offset], sizeof(word));
  return word;
}

const CapturedBuffer* buffer_at(const Capture& capture, std::uint64_t address) {
  const auto after = std::ranges::upper_bound(
      capture.buffers, address, {}, [](const CapturedBuffer& each) { return each.range.end(); });
  return after != capture.buffers.end() && after->range.holds(address) ? &*after : nullptr;
}

[[noreturn]] void refuse_pointers() {
  throw InputError(
      "the launch follows pointers that lie in memory, and a task's tensors have other addresses. "
      "`relaunch`, `trace` and `diff` work on it; to tune it, write a task or a command task");
}

void require_no_pointer(const Capture& capture, std::string_view bytes) {
  for (std::size_t at = 0; at + 8 <= std::min(bytes.size(), telling_bytes); at += 8) {
    if (buffer_at(capture, word_at(bytes, at)) != nullptr) refuse_pointers();
  }
}

/// 0 unless these bytes look like a tensor map that fits in the room.
std::uint64_t mapped_bytes(std::string_view bytes, std::uint64_t room_bytes) {
  const auto map = tracer::decode_tensor_map(bytes);
  if (!map || map->box_bytes() < 16 || map->box_bytes() % 16 != 0) return 0;
  double span = map->element_bytes;
  for (std::size_t axis = 0; axis < map->extents.size(); ++axis) {
    span +=
        static_cast<double>(map->extents[axis] - 1) * static_cast<double>(map->strides_bytes[axis]);
  }
  const bool fits = span >= map->box_bytes() && span <= static_cast<double>(room_bytes);
  return fits ? static_cast<std::uint64_t>(span) : 0;
}

/// A size stays 0 where no tensor map tells it.
std::vector<CapturedTensor> tensors_in_parameters(const Capture& capture) {
  std::multimap<std::uint64_t, std::uint64_t> offsets_by_address;
  const std::string_view parameters = capture.parameters;
  for (std::size_t at = 0; at + 8 <= parameters.size(); at += 8) {
    const std::uint64_t address = word_at(parameters, at);
    if (buffer_at(capture, address) != nullptr) offsets_by_address.emplace(address, at);
  }
  std::vector<CapturedTensor> tensors;
  for (const auto& [address, offset] : offsets_by_address) {
    if (tensors.empty() ||
        (address != tensors.back().range.address && !tensors.back().range.holds(address))) {
      tensors.push_back({{address, 0}, {}});
    }
    AddressRange& range = tensors.back().range;
    tensors.back().mentions.push_back({offset, address - range.address});
    const auto argument = std::ranges::find_if(
        capture.arguments, [at = offset](AddressRange each) { return each.holds(at); });
    if (argument == capture.arguments.end()) continue;
    const std::uint64_t mapped = mapped_bytes(parameters.substr(offset, argument->end() - offset),
                                              buffer_at(capture, address)->range.end() - address);
    if (mapped != 0) range.bytes = std::max(range.bytes, address - range.address + mapped);
  }
  return tensors;
}

void measure(CapturedTensor& tensor, std::string_view sample) {
  double count = 0;
  double sum = 0;
  double squares = 0;
  const std::size_t step = bytes_of(tensor.type);
  for (std::size_t at = 0; at + step <= sample.size(); at += step) {
    const double value = read_real(tensor.type, sample.substr(at));
    if (!std::isfinite(value)) continue;
    count += 1;
    sum += value;
    squares += value * value;
  }
  if (count == 0) return;
  tensor.mean = sum / count;
  tensor.deviation = std::sqrt(std::max(squares / count - tensor.mean * tensor.mean, 0.0));
}

void read_tensor(const tracer::CaptureFolder& folder, std::uint64_t limit, CapturedTensor& tensor) {
  const CapturedBuffer& buffer = *buffer_at(folder.capture(), tensor.range.address);
  const bool is_mapped = tensor.range.bytes != 0;
  if (!is_mapped) tensor.range.bytes = std::min(limit, buffer.range.end()) - tensor.range.address;
  tensor.contents = folder.contents(buffer, buffer.before, tensor.range);
  const Bytes after = buffer.changed() ? folder.contents(buffer, buffer.after, tensor.range) : "";
  std::string_view sample = tensor.contents;
  const bool changed = !after.empty() && after != tensor.contents;
  if (changed) {
    const auto first = std::ranges::mismatch(after, tensor.contents).in1 - after.begin();
    const auto last = std::mismatch(after.rbegin(), after.rend(), tensor.contents.rbegin()).first;
    const auto end = static_cast<std::uint64_t>(after.rend() - last);
    const std::uint64_t units = (end + output_unit_bytes - 1) / output_unit_bytes;
    tensor.changed_bytes = std::min(tensor.range.bytes, units * output_unit_bytes);
    sample = std::string_view(after).substr(0, (end + 3) / 4 * 4);
    sample.remove_prefix(static_cast<std::size_t>(first) / 4 * 4);
  }
  sample = sample.substr(0, telling_bytes);
  const auto type = tracer::guess_real_type(sample);
  tensor.type = type.value_or(tracer::RealType::fp32);
  if (type) {
    tensor.use = changed ? Use::output : Use::input;
    measure(tensor, sample);
  } else {
    tensor.use = changed ? Use::scratch : Use::fixed_input;
  }
  if (tensor.use == Use::output && !is_mapped) tensor.range.bytes = tensor.changed_bytes;
  const std::uint64_t step = bytes_of(tensor.type);
  tensor.range.bytes = (tensor.range.bytes + step - 1) / step * step;
  tensor.contents.resize(tensor.range.bytes);
  require_no_pointer(folder.capture(), tensor.contents);
}

}  // namespace

std::vector<CapturedTensor> find_tensors(const tracer::CaptureFolder& folder) {
  const Capture& capture = folder.capture();
  if (std::ranges::count(capture.buffers, tracer::Clue::probe, &CapturedBuffer::clue) != 0) {
    refuse_pointers();
  }
  std::vector<CapturedTensor> tensors = tensors_in_parameters(capture);
  for (std::size_t index = 0; index < tensors.size(); ++index) {
    const bool is_last = index + 1 == tensors.size();
    read_tensor(folder, is_last ? UINT64_MAX : tensors[index + 1].range.address, tensors[index]);
  }
  if (std::ranges::count(tensors, Use::output, &CapturedTensor::use) == 0) {
    throw InputError(
        "the launch changed no tensor of bf16, fp16 or fp32 that an argument points to, so there "
        "is nothing to judge. If its output held the same result already, capture an earlier "
        "launch");
  }
  std::ranges::sort(tensors, {}, [](const CapturedTensor& tensor) {
    return tensor.mentions.front().parameter_offset;
  });
  return tensors;
}

std::map<std::string, Bytes> find_variables(const tracer::CaptureFolder& folder) {
  const Capture& capture = folder.capture();
  std::map<std::string, Bytes> variables = capture.constants;
  const tracer::Cubin cubin(capture.cubin);
  const tracer::Kernel* kernel = cubin.find_kernel(capture.kernel);
  if (kernel == nullptr) throw InputError("the capture's binary does not have its kernel");
  for (const tracer::DataSymbol& symbol : data_symbols(cubin, *kernel)) {
    const auto global = capture.globals.find(symbol.name);
    if (global == capture.globals.end()) continue;
    if (const CapturedBuffer* buffer = buffer_at(capture, global->second)) {
      variables[symbol.name] =
          folder.contents(*buffer, buffer->before, {global->second, symbol.bytes});
    }
  }
  for (const auto& [name, bytes] : variables) require_no_pointer(capture, bytes);
  return variables;
}

}  // namespace tuner::harness
