#include "harness/scaffold/guesses.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "platform/errors.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

bool has(const std::string& text, const std::string& pattern) {
  return !find_match(text, pattern).empty();
}

std::string product_of(std::span<const std::string> sizes) {
  return sizes.empty() ? "1" : fmt::format("{}", fmt::join(sizes, " * "));
}

void guess_sizes(const UserKernel& kernel, Guesses& guesses) {
  std::map<std::string, std::string> by_lower_name;
  for (const Parameter& parameter : kernel.parameters) {
    if (parameter.kind != Parameter::Kind::size) continue;
    guesses.sizes.push_back(by_lower_name[lower_case(parameter.name)] = parameter.name);
  }
  if (guesses.sizes.empty()) guesses.sizes = {"elements"};
  guesses.is_product =
      guesses.sizes.size() == 3 && by_lower_name.contains("m") && by_lower_name.contains("n") &&
      by_lower_name.contains("k") &&
      std::ranges::count(kernel.parameters, Parameter::Kind::tensor, &Parameter::kind) == 3;
  if (guesses.is_product) {
    guesses.sizes = {by_lower_name["m"], by_lower_name["n"], by_lower_name["k"]};
  }
}

/// A tensor whose use is not plain is taken to be updated in place, which is right in every case.
void guess_use(const std::string& body, GuessedTensor& tensor) {
  const std::string name = R"((?<![\w.]))" + tensor.parameter.name + R"(\b)";
  const std::string index = R"(\s*(\[(?:[^\[\]]|(?1))*\]))";
  const bool escapes = has(body, name + R"((?!\s*\[))") || has(body, R"([(=,]\s*&\s*)" + name);
  tensor.is_written = !tensor.parameter.is_const &&
                      (escapes || has(body, name + index + R"(\s*([-+*/]?=(?!=)|\+\+|--))"));
  tensor.is_read =
      !tensor.is_written || has(body, name + index + R"((?!\s*=(?!=)))") ||
      has(body, R"(atomic\w+\s*\(\s*&?\s*)" + name) ||
      (escapes && std::ranges::none_of(std::array{"out", "dst", "res"}, [&](const char* word) {
         return lower_case(tensor.parameter.name).starts_with(word);
       }));
}

void guess_tensors(const UserKernel& kernel, Guesses& guesses) {
  const std::vector<std::string>& sizes = guesses.sizes;
  for (const Parameter& parameter : kernel.parameters) {
    if (parameter.kind != Parameter::Kind::tensor) continue;
    GuessedTensor& tensor = guesses.tensors.emplace_back(
        parameter, product_of(std::span(sizes).first(sizes.size() - 1)), sizes.back());
    guess_use(kernel.body, tensor);
  }
  if (std::ranges::none_of(guesses.tensors, &GuessedTensor::is_written)) {
    throw InputError(kernel.name + " writes to none of its tensors, so it has nothing to check");
  }
  if (!guesses.is_product) return;
  constexpr std::array<std::array<std::size_t, 2>, 3> extents{{{0, 2}, {2, 1}, {0, 1}}};
  for (std::size_t index = 0; index < extents.size(); ++index) {
    guesses.tensors[index].rows = sizes[extents[index][0]];
    guesses.tensors[index].row_elements = sizes[extents[index][1]];
  }
}

/// A kernel with shared memory depends on the size of its block, which it usually names.
std::string guess_block_side(const UserKernel& kernel, std::size_t axes) {
  const auto named = find_match(
      kernel.source,
      R"((?:#\s*define|constexpr\s+\w+|const\s+\w+)\s+((?i)\w*(?:block|thread|tile)\w*)\s*=?\s*(\d{1,4})\b)");
  if (!named.empty() && std::stoi(named[2]) <= (axes == 1 ? 1024 : 32)) return named[2];
  return std::array{"256", "16", "8"}.at(axes - 1);
}

/// The size with which the index that comes from `blockIdx.AXIS` is compared.
std::string find_bound(const std::string& body, const std::string& index, const Guesses& guesses) {
  const std::string size = fmt::format(R"((?:{})\b)", fmt::join(guesses.sizes, "|"));
  const auto bound =
      find_match(body, fmt::format(R"(\b{0}\s*(?:<|>=)\s*({1}(?:\s*\*\s*{1})*))", index, size));
  return bound.empty() ? "" : bound[1];
}

void guess_launch(const UserKernel& kernel, Guesses& guesses) {
  const std::string& body = kernel.body;
  const std::vector<std::string>& sizes = guesses.sizes;
  std::size_t axes = has(body, R"(Idx\.y)") ? 2 : 1;
  if (has(body, R"(Idx\.z)")) axes = 3;
  guesses.takes_any_block = axes == 1 && has(body, R"(blockDim\.x)") && !has(body, "__shared__");
  const std::string side = guesses.takes_any_block ? "threads" : guess_block_side(kernel, axes);
  for (std::size_t axis = 0; axis < axes; ++axis) {
    const char letter = static_cast<char>('x' + axis);
    const auto index =
        find_match(body, fmt::format(R"((\w+)\s*=([^;,=]*blockIdx\.{}[^;,]*))", letter));
    const bool spans_threads = index.empty() || has(index[2], "threadIdx") || axes > 1;
    std::string bound = index.empty() ? "" : find_bound(body, index[1], guesses);
    if (bound.empty() && spans_threads) guesses.takes_any_size = false;
    if (bound.empty() && axes > 1) bound = sizes[std::min(axes - 1 - axis, sizes.size() - 1)];
    if (bound.empty()) bound = spans_threads ? product_of(sizes) : guesses.tensors.front().rows;
    guesses.grid.push_back(spans_threads ? fmt::format("({0} + {1} - 1) / {1}", bound, side)
                                         : bound);
    guesses.block.push_back(side);
  }
  if (has(body, R"(extern\s+__shared__)")) {
    guesses.shared_bytes = product_of(guesses.block) + " * sizeof(float)";
  }
}

}  // namespace

Guesses guess(const UserKernel& kernel) {
  Guesses guesses;
  guess_sizes(kernel, guesses);
  guess_tensors(kernel, guesses);
  guess_launch(kernel, guesses);
  return guesses;
}

}  // namespace tuner::harness
