// The harness's side of `plan`; candidates do not include this. It is compiled with a candidate
// into a program of its own, so that a candidate's host code never runs in the judge's process.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <span>
#include <string>

#include "candidate.hpp"

namespace tuner::inline v1::planner {

inline std::string json(std::uint64_t number) { return std::to_string(number); }

inline std::string json(const std::string& name) {
  std::string text = "\"";
  for (const char letter : name) {
    const bool plain = letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
    text += plain ? letter : '?';
  }
  return text + '"';
}

template <class T>
std::string json(const std::vector<T>& items);

inline std::string json(const Dim3& size) {
  return R"({"x":)" + json(size.x) + R"(,"y":)" + json(size.y) + R"(,"z":)" + json(size.z) + "}";
}

inline std::string json(const Argument& argument) {
  if (const auto* value = std::get_if<Scalar>(&argument)) {
    return R"({"bytes":)" + json(value->bytes) + "}";
  }
  if (const auto* pointer = std::get_if<Pointer>(&argument)) {
    return R"({"buffer":)" + json(pointer->buffer) + "}";
  }
  if (std::holds_alternative<Chip>(argument)) return R"({"chip":true})";
  const auto& map = std::get<TensorMap>(argument);
  return R"({"buffer":)" + json(map.buffer) + R"(,"type":)" +
         json(names(map.type).at(static_cast<std::size_t>(map.type))) + R"(,"extents":)" +
         json(map.extents) + R"(,"strides_bytes":)" + json(map.strides_bytes) + R"(,"box":)" +
         json(map.box) + R"(,"swizzle_bytes":)" + json(map.swizzle_bytes) + "}";
}

inline std::string json(const Launch& launch) {
  return R"({"kernel":)" + json(launch.kernel) + R"(,"grid":)" + json(launch.grid) +
         R"(,"block":)" + json(launch.block) + R"(,"cluster":)" + json(launch.cluster) +
         R"(,"shared_bytes":)" + json(launch.shared_bytes) + R"(,"arguments":)" +
         json(launch.arguments) +
         (launch.overlaps_previous ? R"(,"overlaps_previous":true})" : "}");
}

inline std::string json(const Scratch& scratch) {
  return R"({"name":)" + json(scratch.name) + R"(,"bytes":)" + json(scratch.bytes) +
         R"(,"zeroed":)" + (scratch.zeroed ? "true" : "false") + "}";
}

template <class T>
std::string json(const std::vector<T>& items) {
  std::string text;
  for (const T& item : items) text += (text.empty() ? "" : ",") + json(item);
  return "[" + text + "]";
}

/// Arguments are triples of group (`shape`, `scalar`, `knob` or `device`), name and value. The plan
/// goes to a file, not to stdout, which the candidate may print to.
inline int run(std::span<char*> arguments) {
  try {
    std::map<std::string, Values> groups;
    for (std::size_t at = 1; at + 2 < arguments.size(); at += 3) {
      if (std::string(arguments[at]) == "scalar") {
        groups["shape"].reals[arguments[at + 1]] = std::strtod(arguments[at + 2], nullptr);
      } else {
        groups[arguments[at]].by_name[arguments[at + 1]] = std::stoll(arguments[at + 2]);
      }
    }
    const Values& facts = groups["device"];
    const Device device{
        .sm_count = static_cast<std::uint32_t>(facts["sm_count"]),
        .shared_bytes_per_block = static_cast<std::uint32_t>(facts["shared_bytes_per_block"]),
        .l2_bytes = static_cast<std::uint64_t>(facts["l2_bytes"])};
    const Plan result = ::plan(groups["shape"], groups["knob"], device);
    const std::string text =
        R"({"launches":)" + json(result.launches) + R"(,"scratch":)" + json(result.scratch) + "}";
    std::FILE* file = std::fopen("plan.json", "w");
    if (file == nullptr) throw std::runtime_error("cannot write plan.json");
    const bool written = std::fputs(text.c_str(), file) >= 0;
    return std::fclose(file) == 0 && written ? 0 : 1;
  } catch (const std::exception& error) {
    static_cast<void>(std::fputs(error.what(), stderr));
    return 1;
  }
}

}  // namespace tuner::inline v1::planner
