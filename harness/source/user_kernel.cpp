#include "harness/source/user_kernel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/source/host_values.hpp"
#include "platform/errors.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

using Words = std::vector<std::string>;

const Function& choose(const CudaFile& file, const std::optional<std::string>& name) {
  Words names;
  for (const Function& each : file.functions) {
    if (each.is_kernel() && !each.body.empty()) names.push_back(each.name);
  }
  if (names.empty()) throw InputError("it has no __global__ function");
  if (!name && names.size() > 1) {
    throw InputError(
        fmt::format("it has several kernels; name one with --kernel: {}", fmt::join(names, ", ")));
  }
  const std::string wanted =
      name ? std::string(trim(split(split(*name, "<").front(), "::").back())) : names.front();
  if (std::ranges::count(names, wanted) == 0) {
    throw InputError(
        fmt::format("it has no kernel {}; {}", clip(wanted, 80), suggest(wanted, names)));
  }
  const Function* found = file.find_function(wanted);
  if (found == nullptr) throw InputError(wanted + " is overloaded; keep one of them");
  return *found;
}

Words texts_of(TokenSpan list) {
  Words all;
  for (const TokenSpan each : split_list(list)) all.push_back(text_of(each));
  return all;
}

std::optional<Words> arguments_in(const std::string& text, const std::string& name) {
  const auto match = find_match(text, R"(\b)" + name + R"(\s*(<((?:[^<>]|(?1))*)>))");
  return match.empty() ? std::nullopt : std::optional(texts_of(tokenize(match[2])));
}

Words find_template_arguments(const UserKernel& kernel, const std::string& given) {
  if (auto arguments = arguments_in(given, kernel.name())) return *arguments;
  std::set<Words> used;
  for (const CallChain& chain : find_launches(kernel.file, kernel.name())) {
    if (!chain.front().template_arguments.empty()) {
      used.insert(HostValues(kernel.file, chain).template_arguments());
    }
  }
  for (const Function& each : kernel.file.functions) {
    if (each.name == kernel.name() && each.template_arguments) {
      used.insert(texts_of(*each.template_arguments));
    }
  }
  if (used.size() == 1) return *used.begin();
  Words choices;
  for (const Words& each : used) {
    choices.push_back(fmt::format("'{}<{}>'", kernel.name(), fmt::join(each, ", ")));
  }
  if (choices.empty()) choices = {fmt::format("'{}<ARGUMENTS>'", kernel.name())};
  throw InputError(fmt::format("{} is a template; name an instance with --kernel {}", kernel.name(),
                               fmt::join(choices, " or ")));
}

void instantiate(UserKernel& kernel, const std::string& given) {
  const std::vector<Declaration>& wanted = kernel.function.template_parameters;
  Words& arguments = kernel.template_arguments = find_template_arguments(kernel, given);
  while (arguments.size() < wanted.size() && !wanted[arguments.size()].value.empty()) {
    arguments.push_back(text_of(kernel.expand(wanted[arguments.size()].value)));
  }
  if (arguments.size() != wanted.size()) {
    throw InputError(fmt::format(
        "{0} is a template of {1} parameters; give them all, as in --kernel '{0}<ARGUMENTS>'",
        kernel.name(), wanted.size()));
  }
}

Parameter read_parameter(const UserKernel& kernel, const Declaration& declared,
                         std::size_t number) {
  using enum Parameter::Kind;
  Parameter parameter{
      .name = declared.name.empty() ? fmt::format("parameter{}", number) : declared.name,
      .type = kernel.file.plain_type(text_of(kernel.expand(tokenize(declared.type)))),
      .is_pointer = declared.indirections > 0,
      .is_const = declared.is_const};
  for (int star = 1; star < declared.indirections; ++star) parameter.type += '*';
  const auto elements = find_element_type(parameter.type);
  parameter.elements = elements.value_or(ElementType());
  if (parameter.is_pointer) {
    parameter.kind = elements ? tensor : other;
  } else if (parameter.type == "double" || (elements && elements->lanes == 1)) {
    parameter.kind = is_real(parameter.elements.type) ? real : integer;
    if (parameter.elements.type == DataType::boolean) parameter.kind = flag;
  }
  return parameter;
}

}  // namespace

std::string Parameter::declaration() const {
  return fmt::format("{}{}{} {}", is_const && is_pointer ? "const " : "", type,
                     is_pointer ? "*" : "", name);
}

std::string UserKernel::qualified_name() const {
  const std::string plain = "::" + function.scope + name();
  return is_template() ? fmt::format("{}<{}>", plain, fmt::join(template_arguments, ", ")) : plain;
}

Tokens UserKernel::expand(TokenSpan code) const {
  std::map<std::string, Tokens> replacements;
  for (std::size_t index = 0; index < template_arguments.size(); ++index) {
    const Declaration& parameter = function.template_parameters.at(index);
    const Tokens value = file.expand(tokenize(template_arguments[index]));
    const bool is_whole = value.size() == 1 || is_one_of(parameter.type, "typename class");
    replacements[parameter.name] = is_whole ? value : tokenize('(' + text_of(value) + ')');
  }
  return file.expand(code, replacements);
}

UserKernel read_user_kernel(const Path& file, const std::optional<std::string>& name,
                            const std::string& instance) {
  const std::string source = read_with_own_headers(file);
  try {
    UserKernel kernel{CudaFile(source), {}};
    kernel.function = choose(kernel.file, name);
    if (kernel.is_template()) instantiate(kernel, name.value_or("") + ' ' + instance);
    kernel.body = kernel.expand(kernel.function.body);
    if (kernel.function.parameters.empty()) throw InputError(kernel.name() + " has no parameters");
    for (const Declaration& each : kernel.function.parameters) {
      kernel.parameters.push_back(read_parameter(kernel, each, kernel.parameters.size() + 1));
    }
    return kernel;
  } catch (const std::runtime_error& error) {
    throw InputError(fmt::format("{}: {}", file.string(), error.what()));
  }
}

}  // namespace tuner::harness
