#include "harness/source/kernel_source.hpp"

#include <fmt/format.h>

#include <ranges>

#include "platform/text.hpp"

namespace tuner::harness {
namespace {

constexpr const char* kernel_attributes = "__launch_bounds__ __cluster_dims__ __maxnreg__";

/// An edit that starts inside an earlier one is dropped.
class Edits {
 public:
  void replace(TokenSpan tokens, const std::string& text) {
    by_offset_.try_emplace(tokens.front().offset, tokens.back().offset + tokens.back().text.size(),
                           text);
  }
  void replace(const Token& token, const std::string& text) { replace({&token, 1}, text); }

  std::string apply(const std::string& source) const {
    std::string edited;
    std::size_t done = 0;
    for (const auto& [start, edit] : by_offset_) {
      if (start < done) continue;
      edited += source.substr(done, start - done) + edit.second;
      done = edit.first;
    }
    return std::string(trim(edited + source.substr(done)));
  }

 private:
  std::map<std::size_t, std::pair<std::size_t, std::string>> by_offset_;
};

Edits without_main(const CudaFile& file) {
  Edits edits;
  if (const Function* main = file.find_function("main")) {
    edits.replace(Tokens{main->head.front(), main->body.back()}, "");
  }
  return edits;
}

void give_c_linkage(const Function& function, Edits& edits) {
  const auto is_dropped = [](const Token& token) {
    return is_one_of(token.text, R"(static inline extern "C")");
  };
  const Token& first = function.head.front();
  edits.replace(first, is_dropped(first) ? R"(extern "C")" : R"(extern "C" )" + first.text);
  for (const Token& token : function.head | std::views::filter(is_dropped)) {
    edits.replace(token, "");
  }
}

/// Removes the attributes that only a kernel may have, and returns them for the wrapper.
std::string make_device_function(const UserKernel& kernel, const Function& function, Edits& edits) {
  const TokenSpan head = function.head;
  std::string attributes;
  for (std::size_t at = 0; at < head.size(); ++at) {
    if (head[at] == "__global__") edits.replace(head[at], "__device__");
    if (!is_one_of(head[at].text, kernel_attributes)) continue;
    const TokenSpan attribute = between(head, at, closing(head, at + 1) + 1);
    attributes += text_of(kernel.expand(attribute)) + ' ';
    edits.replace(attribute, "");
  }
  return attributes;
}

/// A device function cannot be launched, and cannot have `__grid_constant__` parameters.
void remove_launches(const UserKernel& kernel, Edits& edits) {
  const TokenSpan tokens = kernel.file.tokens;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at] != kernel.name()) continue;
    const std::size_t next =
        is_at(tokens, at + 1, "<") ? closing_angle(tokens, at + 1) + 1 : at + 1;
    if (is_at(tokens, next, "(")) {
      for (const Token& token : between(tokens, next, closing(tokens, next))) {
        if (token == "__grid_constant__") edits.replace(token, "");
      }
    }
    if (!is_at(tokens, next, "<<<")) continue;
    std::size_t first = at;
    while (first >= 2 && tokens[first - 1] == "::") first -= tokens[first - 2].is_name() ? 2U : 1U;
    edits.replace(
        between(tokens, first, closing(tokens, find_outside_brackets(tokens, ">>>", next) + 1) + 1),
        "(void)0");
  }
}

}  // namespace

std::string original_source(const UserKernel& kernel) {
  return without_main(kernel.file).apply(kernel.file.text);
}

SeedSource seed_source(const UserKernel& kernel, const std::vector<std::string>& knobs,
                       const Prologue& prologue) {
  const CudaFile& file = kernel.file;
  Edits edits = without_main(file);
  for (const std::string& knob : knobs) {
    const auto macro = file.macros.find(knob);
    if (macro == file.macros.end() || macro->second.is_default) continue;
    const Token& directive = macro->second.directive;
    edits.replace(directive, fmt::format("#ifndef {}\n{}\n#endif", knob, directive.text));
  }
  const bool is_wrapped = kernel.is_template() || !prologue.parameters.empty();
  std::string attributes;
  for (const Function& each : file.functions) {
    if (each.name != kernel.name()) continue;
    if (is_wrapped) {
      attributes += make_device_function(kernel, each, edits);
    } else {
      give_c_linkage(each, edits);
    }
  }
  if (!is_wrapped) return {edits.apply(file.text), kernel.name()};

  remove_launches(kernel, edits);
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  for (const Parameter& each : kernel.parameters) {
    parameters.push_back(each.declaration());
    arguments.push_back(each.name);
  }
  parameters.insert(parameters.end(), prologue.parameters.begin(), prologue.parameters.end());
  const std::string name = kernel.name() + "_entry";
  std::string entry =
      fmt::format("extern \"C\" __global__ void {}{}({}) {{\n{}  {}({});\n}}", attributes, name,
                  fmt::join(parameters, ", "), prologue.statements, kernel.qualified_name(),
                  fmt::join(arguments, ", "));
  if (const std::string& scope = kernel.function.scope; !scope.empty()) {
    entry = fmt::format("namespace {} {{\n{}\n}}", scope.substr(0, scope.size() - 2), entry);
  }
  return {edits.apply(file.text) + "\n\n" + entry, name};
}

}  // namespace tuner::harness
