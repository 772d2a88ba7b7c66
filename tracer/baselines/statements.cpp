#include "tracer/baselines/statements.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "platform/errors.hpp"
#include "platform/text.hpp"

namespace tuner::tracer::nvidia::ptx {
namespace {

using Kind = Statement::Kind;

constexpr std::string_view blanks = " \t\r\n";
constexpr std::string_view word_letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$%";
constexpr std::size_t deepest_scope = 64;

/// Returns the position just after the next `mark`, or the end of the text.
std::size_t past(std::string_view text, std::string_view mark, std::size_t from) {
  const std::size_t found = text.find(mark, from);
  return found == std::string_view::npos ? text.size() : found + mark.size();
}

std::string without_comments(std::string_view text) {
  std::string kept;
  for (std::size_t at = 0; at < text.size();) {
    if (text.compare(at, 2, "//") == 0) {
      at = past(text, "\n", at);
      kept += '\n';
    } else if (text.compare(at, 2, "/*") == 0) {
      at = past(text, "*/", at + 2);
      kept += ' ';
    } else {
      const std::size_t end = text[at] == '"' ? past(text, "\"", at + 1) : at + 1;
      kept += text.substr(at, end - at);
      at = end;
    }
  }
  return kept;
}

std::string_view skip_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(blanks), text.size()));
}

std::string_view first_word(std::string_view text) {
  return text.substr(0, text.find_first_not_of(word_letters));
}

std::string_view take_until(std::string_view& text, std::string_view stops) {
  const std::string_view taken = text.substr(0, text.find_first_of(stops));
  text = skip_blanks(text.substr(taken.size()));
  return taken;
}

Statement parse_operation(std::string_view text) {
  Statement statement{text.starts_with('.') ? Kind::directive : Kind::instruction,
                      std::string(text)};
  if (text.ends_with(';')) text.remove_suffix(1);
  if (text.starts_with('@')) {
    text = skip_blanks(text.substr(1));
    if (text.starts_with('!')) {
      statement.guard = "!";
      text = skip_blanks(text.substr(1));
    }
    statement.guard += take_until(text, blanks);
  }
  statement.name = take_until(text, " \t\r\n{[(");
  statement.operands = trim(text);
  return statement;
}

/// Parses the statement at the start of `text`.
Statement next_statement(std::string_view text) {
  if (text.starts_with('{') || text.starts_with('}')) return {Kind::brace, {text.front()}};
  const std::string_view word = first_word(text);
  const std::string_view behind = skip_blanks(text.substr(word.size()));
  if (!word.empty() && behind.starts_with(':')) {
    return {Kind::label, std::string(text.substr(0, text.size() - behind.size() + 1)),
            std::string(word)};
  }
  if (text.starts_with('.') && first_word(text.substr(1)) == "loc") {
    return parse_operation(text.substr(0, text.find('\n')));
  }
  const std::size_t end = text.find(';');
  if (end == std::string_view::npos) throw InputError("its PTX ends inside the kernel");
  return parse_operation(text.substr(0, end + 1));
}

/// Resolves labels by scope, since inline assembly repeats a label in separate pairs of braces.
class Labels {
 public:
  explicit Labels(const Body& body) {
    std::size_t scope = 0;
    for (std::size_t at = 0; at < body.size(); ++at) {
      if (body[at].text == "{") {
        scopes_.push_back({scope, {}});
        scope = scopes_.size() - 1;
      }
      if (body[at].text == "}") scope = scopes_[scope].outer;
      if (body[at].kind == Kind::label) scopes_[scope].labels[body[at].name] = at;
      scope_of_.push_back(scope);
    }
  }

  std::size_t find(std::string_view name, std::size_t user) const {
    for (std::size_t scope = scope_of_[user];; scope = scopes_[scope].outer) {
      const auto found = scopes_[scope].labels.find(trim(name));
      if (found != scopes_[scope].labels.end()) return found->second;
      if (scope == 0) throw InputError(fmt::format("its PTX has no label {}", clip(name, 100)));
    }
  }

 private:
  struct Scope {
    std::size_t outer = 0;
    std::map<std::string_view, std::size_t> labels;
  };

  std::vector<Scope> scopes_{1};
  std::vector<std::size_t> scope_of_;
};

void resolve_branches(Body& body) {
  const Labels labels(body);
  for (std::size_t at = 0; at < body.size(); ++at) {
    Statement& branch = body[at];
    if (branch.is("bra")) branch.targets = {labels.find(branch.operands, at)};
    if (!branch.is("brx")) continue;
    const std::size_t table = labels.find(split(branch.operands, ",").back(), at) + 1;
    if (!body[table].is(".branchtargets")) throw InputError("its PTX has a brx with no table");
    for (const std::string_view name : split(body[table].operands, ",")) {
      branch.targets.push_back(labels.find(name, table));
    }
  }
}

/// Takes the body and its closing brace from the text.
Body take_body(std::string_view& text) {
  Body body;
  for (std::size_t depth = 0;;) {
    text = skip_blanks(text);
    Statement statement = next_statement(text);
    text.remove_prefix(statement.text.size());
    if (statement.text == "}" && depth-- == 0) break;
    if (statement.text == "{" && ++depth > deepest_scope) {
      throw InputError("its PTX nests braces too deeply");
    }
    body.push_back(std::move(statement));
  }
  if (body.empty() || body.back().falls_through()) body.push_back(parse_operation("ret;"));
  resolve_branches(body);
  return body;
}

}  // namespace

bool Statement::is(std::string_view words) const {
  return kind != Kind::label && name.starts_with(words) &&
         (name.size() == words.size() || name[words.size()] == '.');
}

bool Statement::falls_through() const {
  return !guard.empty() || !(exits() || is("bra") || is("brx") || is("trap"));
}

KernelText read_kernel(std::string_view module, const std::string& kernel) {
  constexpr std::string_view keyword = ".entry";
  const std::string stripped = without_comments(module);
  const std::string_view text = stripped;
  for (std::size_t at = 0; (at = past(text, keyword, at)) < text.size();) {
    if (first_word(skip_blanks(text.substr(at))) != kernel) continue;
    const std::size_t start = text.rfind('\n', at - 1) + 1;
    at = text.find_first_of("{;", at);
    if (at == std::string_view::npos || text[at] != '{') continue;
    std::string_view rest = text.substr(at + 1);
    Body body = take_body(rest);
    return {stripped.substr(0, start), stripped.substr(start, at - start), std::move(body),
            std::string(rest)};
  }
  throw InputError("the PTX has no such kernel");
}

}  // namespace tuner::tracer::nvidia::ptx
