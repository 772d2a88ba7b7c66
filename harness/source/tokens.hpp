// The words of CUDA source, and what can be told from their brackets.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace tuner::harness {

struct Token {
  std::string text;
  std::size_t offset = 0;  ///< In the source.

  bool operator==(std::string_view other) const { return text == other; }
  bool is_name() const;
};

using Tokens = std::vector<Token>;
using TokenSpan = std::span<const Token>;

/// Without comments. A directive is one token, which starts with '#'. `<<<` and `>>>` are tokens.
Tokens tokenize(const std::string& source);

std::string text_of(TokenSpan tokens);

/// From `first` up to `end`.
TokenSpan between(TokenSpan tokens, std::size_t first, std::size_t end);

/// Where the round, square or curly bracket at `open` is closed. Throws InputError.
std::size_t closing(TokenSpan tokens, std::size_t open);

/// The same for a `<` that opens a template's arguments. The span's size if it seems to be none.
std::size_t closing_angle(TokenSpan tokens, std::size_t open);

/// The first `text` from `first` on that lies in no bracket, or the span's size.
std::size_t find_outside_brackets(TokenSpan tokens, std::string_view text, std::size_t first = 0);

/// At the commas that lie in no bracket. No tokens give no parts.
std::vector<TokenSpan> split_list(TokenSpan tokens);

bool contains(TokenSpan tokens, std::string_view text);

/// Whether the token at `at` is `text`. False past either end.
bool is_at(TokenSpan tokens, std::size_t at, std::string_view text);

/// Whether `word` is one of `choices`, which are separated by spaces.
bool is_one_of(std::string_view word, std::string_view choices);

/// `=`, `+=` and their like.
bool is_assignment(std::string_view word);

/// The groups of the first match, with the whole as number 0. Empty if there is none.
std::vector<std::string> find_match(const std::string& text, const std::string& pattern);

}  // namespace tuner::harness
