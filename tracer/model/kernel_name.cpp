#include "tracer/model/kernel_name.hpp"

#include <algorithm>
#include <boost/algorithm/string/erase.hpp>
#include <boost/core/demangle.hpp>

namespace tuner::tracer {
namespace {

constexpr std::size_t longest_short_name = 100;

int nesting_step(char letter) {
  if (letter == '<' || letter == '(' || letter == '{') return 1;
  return letter == '>' || letter == ')' || letter == '}' ? -1 : 0;
}

std::string without_signature(std::string name) {
  boost::erase_all(name, "(anonymous namespace)::");
  if (name.starts_with("void ")) name.erase(0, 5);
  int depth = 0;
  for (std::size_t at = name.size(); at-- > 0;) {
    depth += nesting_step(name[at]);
    if (depth == 0) return name[at] == '(' ? name.substr(0, at) : name;
  }
  return name;
}

std::string without_namespaces(const std::string& name) {
  std::string kept;
  std::size_t word = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (name.compare(at, 2, "::") == 0 && word < kept.size()) {
      kept.resize(word);
      ++at;
      continue;
    }
    kept += name[at];
    if (std::isalnum(static_cast<unsigned char>(name[at])) == 0 && name[at] != '_') {
      word = kept.size();
    }
  }
  return kept;
}

/// Replaces whatever is nested deeper than `deepest` with "...".
std::string down_to(const std::string& name, int deepest) {
  std::string kept;
  int depth = 0;
  for (const char letter : name) {
    const int step = nesting_step(letter);
    if (std::min(depth, depth + step) <= deepest) kept += letter;
    depth += step;
    if (step > 0 && depth == deepest + 1) kept += "...";
  }
  return kept;
}

}  // namespace

std::string demangled(const std::string& kernel) {
  return kernel.starts_with("_Z") ? boost::core::demangle(kernel.c_str()) : kernel;
}

std::string short_name(const std::string& kernel) {
  const std::string whole = demangled(kernel);
  if (whole == kernel) return kernel;
  std::string name = without_signature(whole);
  if (name.size() > longest_short_name) name = without_namespaces(name);
  for (int deepest = 3; deepest >= 0 && name.size() > longest_short_name; --deepest) {
    name = down_to(name, deepest);
  }
  return name;
}

}  // namespace tuner::tracer
