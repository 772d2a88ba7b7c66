#include "harness/scaffold/user_kernel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/regex.hpp>
#include <ranges>
#include <set>

#include "harness/config/task_file.hpp"
#include "platform/errors.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

constexpr std::size_t none = std::string::npos;

std::string without(const std::string& text, const char* pattern) {
  return boost::regex_replace(text, boost::regex(pattern), "");
}

std::string with_own_headers(const Path& file, std::set<Path>& seen) {
  const std::string text = read_text_file(file, source_limit_bytes);
  if (!seen.insert(canonical(file)).second) return "";
  std::string whole;
  for (const std::string_view view : split_lines(text)) {
    const std::string line(view);
    const auto include = find_match(line, R"x(^\s*#\s*include\s*"([^"]+)")x");
    if (!include.empty() && is_regular_file(file.parent_path() / include[1])) {
      whole += with_own_headers(file.parent_path() / include[1], seen);
    } else if (find_match(line, R"(^\s*#\s*pragma\s+once)").empty()) {
      whole += line + '\n';
    }
  }
  if (whole.size() > source_limit_bytes) {
    throw InputError(
        fmt::format("{}: with its headers, it is beyond the limit of 1 MiB", file.string()));
  }
  return whole;
}

/// Comments, directives and the insides of literals become spaces, so offsets stay as they are.
std::string only_code(std::string text) {
  const boost::regex other(
      R"(//[^\n]*|/\*.*?\*/|^[ \t]*#(?:\\\n|[^\n])*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])')");
  const std::string original = text;
  for (boost::sregex_iterator match(original.begin(), original.end(), other), end; match != end;
       ++match) {
    const int kept = match->str().starts_with('"') ? 1 : 0;
    std::fill_n(text.begin() + match->position() + kept, match->length() - 2L * kept, ' ');
  }
  return text;
}

/// Just past the bracket that closes the one at `open`.
std::size_t past_match(const std::string& code, std::size_t open) {
  const char closing = code.at(open) == '(' ? ')' : '}';
  int depth = 0;
  for (std::size_t at = open; at < code.size(); ++at) {
    if (code[at] == code[open]) ++depth;
    if (code[at] == closing && --depth == 0) return at + 1;
  }
  throw InputError(fmt::format("a '{}' is never closed", code[open]));
}

struct Declaration {
  std::string name;
  std::size_t start = 0;
  std::size_t name_at = 0;
  std::string parameters;
  std::string body;  ///< Empty if it is not defined here.
};

std::vector<Declaration> find_kernels(const std::string& code) {
  std::vector<Declaration> all;
  for (std::size_t at = code.find("__global__"); at != none; at = code.find("__global__", at + 1)) {
    Declaration found;
    found.start = code.find_first_not_of(" \t\n", code.find_last_of(";{}", at) + 1);
    std::size_t end = at;
    // Attributes such as __launch_bounds__ have brackets too.
    while (found.name.empty() || (found.name.starts_with("__") && found.name.ends_with("__"))) {
      const std::size_t open = code.find('(', end);
      const auto word = find_match(code.substr(end, open - end), R"((\w+)\s*\z)");
      if (open == none || word.empty()) throw InputError("a __global__ function cannot be read");
      found.name = word[1];
      found.name_at = open - word[0].size();
      end = past_match(code, open);
      found.parameters = code.substr(open + 1, end - open - 2);
    }
    const std::size_t next = code.find_first_of("{;", end);
    if (next != none && code[next] == '{') {
      found.body = code.substr(next, past_match(code, next) - next);
    }
    all.push_back(std::move(found));
  }
  return all;
}

const Declaration& choose(const std::vector<Declaration>& all,
                          const std::optional<std::string>& name) {
  std::vector<std::string> names;
  for (const Declaration& each : all) {
    if (!each.body.empty()) names.push_back(each.name);
  }
  if (names.empty()) throw InputError("it has no __global__ function");
  if (!name && names.size() > 1) {
    throw InputError(
        fmt::format("it has several kernels; name one with --kernel: {}", fmt::join(names, ", ")));
  }
  const std::string wanted = name.value_or(names.front());
  if (std::ranges::count(names, wanted) > 1) {
    throw InputError(wanted + " is overloaded; keep one of them");
  }
  const auto found = std::ranges::find_if(
      all, [&](const Declaration& each) { return each.name == wanted && !each.body.empty(); });
  if (found == all.end()) {
    throw InputError(
        fmt::format("it has no kernel {}; {}", clip(wanted, 80), suggest(wanted, names)));
  }
  return *found;
}

Parameter read_parameter(std::string_view written) {
  const std::string text(split(written, "=").front());
  const std::string plain =
      without(text, R"(\b(const|volatile|__restrict__|__restrict|__grid_constant__)\b)");
  const auto parts =
      find_match(plain, R"(\A\s*([\w:][\w:\s]*?)\s*(\*|\s)\s*(\w+)\s*(\[\s*\])?\s*\z)");
  if (!parts.empty()) {
    using enum Parameter::Kind;
    Parameter parameter{size, parts[3], parts[1]};
    const std::map<std::string, DataType> types{{"float", DataType::fp32},
                                                {"half", DataType::fp16},
                                                {"__half", DataType::fp16},
                                                {"nv_bfloat16", DataType::bf16},
                                                {"__nv_bfloat16", DataType::bf16}};
    const bool is_pointer = parts[2] == "*" || !parts[4].empty();
    if (is_pointer && types.contains(parameter.type)) {
      return {tensor, parameter.name, parameter.type, types.at(parameter.type),
              text.find("const") < text.find_first_of("*[")};
    }
    if (types.contains(parameter.type) || parameter.type == "double") parameter.kind = real;
    if (parameter.type == "bool") parameter.kind = flag;
    const bool is_whole =
        !find_match(parameter.type, R"(\b(u?int|unsigned|long|short|size_t|u?int\d+_t)\z)").empty();
    if (!is_pointer && (is_whole || parameter.kind != size)) return parameter;
  }
  throw InputError(fmt::format(
      "the parameter `{}` is neither a number nor a pointer to float, half or __nv_bfloat16. Write "
      "this task by hand, or make it a command task",
      clip(trim(written), 100)));
}

std::string scope_at(const std::string& code, std::size_t place) {
  std::string scope;
  const boost::regex opening(R"(\bnamespace\s+([\w:]+)\s*\{)");
  for (boost::sregex_iterator match(code.begin(), code.end(), opening), end; match != end;
       ++match) {
    const auto brace = static_cast<std::size_t>(match->position() + match->length() - 1);
    if (brace < place && place < past_match(code, brace)) scope += match->str(1) + "::";
  }
  return scope;
}

/// From the last to the first, so that the offsets of the others hold.
void give_c_linkage(std::string& source, const std::string& code,
                    const std::vector<Declaration>& all, const std::string& name) {
  for (const Declaration& each : std::views::reverse(all)) {
    const std::size_t length = each.name_at - each.start;
    if (each.name != name) continue;
    if (!find_match(code.substr(each.start, length), R"(\btemplate\b)").empty()) {
      throw InputError(name +
                       " is a template; add a plain kernel that calls it as a __device__ function");
    }
    source.replace(each.start, length,
                   "extern \"C\" " + without(source.substr(each.start, length),
                                             R"(\b(static|inline)\s+|extern\s*"C"\s*)"));
  }
}

void remove_main(std::string& source) {
  const std::string code = only_code(source);
  boost::smatch head;
  if (!boost::regex_search(code, head, boost::regex(R"(\bint\s+main\s*\([^)]*\)\s*\{)"))) return;
  const auto start = static_cast<std::size_t>(head.position());
  source.erase(start, past_match(code, start + head.str().size() - 1) - start);
}

}  // namespace

std::vector<std::string> find_match(const std::string& text, const std::string& pattern) {
  boost::smatch match;
  if (!boost::regex_search(text, match, boost::regex(pattern))) return {};
  return {match.begin(), match.end()};
}

UserKernel read_user_kernel(const Path& file, const std::optional<std::string>& name) {
  std::set<Path> seen;
  UserKernel kernel;
  kernel.source = with_own_headers(file, seen);
  try {
    const std::string code = only_code(kernel.source);
    const std::vector<Declaration> all = find_kernels(code);
    const Declaration& chosen = choose(all, name);
    kernel.name = chosen.name;
    kernel.scope = scope_at(code, chosen.start);
    kernel.body = chosen.body;
    give_c_linkage(kernel.source, code, all, kernel.name);
    remove_main(kernel.source);
    if (trim(chosen.parameters).empty()) throw InputError(kernel.name + " has no parameters");
    for (const std::string_view each : split(chosen.parameters, ",")) {
      kernel.parameters.push_back(read_parameter(each));
    }
    const auto launch = find_match(code, R"(\b)" + kernel.name + R"(\s*<<<[^;]*>>>)");
    if (!launch.empty()) {
      kernel.launch = boost::regex_replace(launch[0], boost::regex(R"(\s+)"), " ");
    }
  } catch (const std::runtime_error& error) {
    throw InputError(fmt::format("{}: {}", file.string(), error.what()));
  }
  return kernel;
}

}  // namespace tuner::harness
