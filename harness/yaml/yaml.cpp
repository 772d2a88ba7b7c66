#include "harness/yaml/yaml.hpp"

#include <fmt/core.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <map>
#include <optional>
#include <sstream>

#include "harness/yaml/split_numbers.hpp"
#include "platform/errors.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

using Kind = YamlNode::Kind;

bool is_utf8(const std::string& text) {
  return boost::locale::conv::utf_to_utf<char>(text) == text;
}

/// Builds the tree from parser events, since yaml-cpp's tree hides repeated keys and has no limits.
class TreeBuilder : public YAML::EventHandler {
 public:
  explicit TreeBuilder(const Path& file) : file_(file) {}

  YamlNode root;

  void OnDocumentStart(const YAML::Mark& mark) override { count(mark.line + 1, 1, 0); }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    open(mark, Kind::nothing, anchor);
    close();
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    open(mark, Kind::scalar, anchor);
    YamlNode& node = open_.back().node;
    node.text = text;
    // yaml-cpp tags a plain scalar "?", and a quoted one "!".
    if (tag != "?") node.type = tag == "!" ? "str" : tag.substr(tag.rfind(':') + 1);
    if (!is_utf8(text)) fail_at(file_, node.line, "this is not UTF-8 text; save the file as UTF-8");
    const bool is_plain = tag == "?" && !text.empty();
    node.follows_digit_and_comma =
        is_plain && std::isdigit(static_cast<unsigned char>(text.front())) != 0 &&
        mark.line == last_digit_.line && mark.column == last_digit_.column + 2;
    if (is_plain && std::isdigit(static_cast<unsigned char>(text.back())) != 0) {
      last_digit_ = mark;
      last_digit_.column += static_cast<int>(text.size()) - 1;
    }
    text_bytes_ += text.size();
    close();
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      fail_at(file_, mark.line + 1, "this alias is part of its own value");
    }
    Part copy = found->second;
    copy.node.line = mark.line + 1;
    text_bytes_ += copy.text_bytes;
    count(copy.node.line, copy.values, copy.depth);
    attach(std::move(copy));
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(mark, Kind::list, anchor);
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(mark, Kind::map, anchor);
  }
  void OnMapEnd() override { close(); }

 private:
  struct Part {
    YamlNode node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::size_t values = 1;
    std::size_t depth = 1;
    std::size_t text_bytes = 0;
    std::optional<YamlNode> pending_key;
    std::map<std::string, int> key_lines;
  };

  void count(int line, std::size_t values, std::size_t depth) {
    values_ += values;
    if (open_.size() + depth > yaml_limit_depth) {
      fail_at(file_, line,
              fmt::format("nested deeper than the limit of {} levels", yaml_limit_depth));
    }
    if (values_ > yaml_limit_values || text_bytes_ > 4 * yaml_limit_bytes) {
      fail_at(file_, line,
              fmt::format("beyond the limit of {} values and {} KiB of text, with aliases expanded",
                          yaml_limit_values, 4 * yaml_limit_bytes / 1024));
    }
  }

  void open(const YAML::Mark& mark, Kind kind, YAML::anchor_t anchor) {
    count(mark.line + 1, 1, 1);
    Part& part = open_.emplace_back();
    part.node.kind = kind;
    part.node.line = mark.line + 1;
    part.anchor = anchor;
  }

  void close() {
    Part part = std::move(open_.back());
    open_.pop_back();
    part.text_bytes += part.node.text.size();
    if (part.node.kind == Kind::list) reject_split_items(file_, part.node);
    if (part.node.kind == Kind::map) expand_merge_key(part);
    if (part.anchor != YAML::NullAnchor) anchors_[part.anchor] = part;
    attach(std::move(part));
  }

  /// `<<: *base` adds those keys of the base that the map does not already have.
  void expand_merge_key(Part& map) const {
    std::vector<YamlNode>& entries = map.node.children;
    const auto merge = std::ranges::find(entries, "<<", &YamlNode::key);
    if (merge == entries.end()) return;
    const auto bases = merge->kind == Kind::list ? merge->children : std::vector{*merge};
    std::vector<YamlNode> lent;
    for (const YamlNode& base : bases) {
      if (base.kind != Kind::map) fail_at(file_, merge->line, "`<<` needs a map to merge");
      for (const YamlNode& entry : base.children) {
        if (map.key_lines.emplace(entry.key, entry.line).second) lent.push_back(entry);
      }
    }
    entries.insert(entries.erase(merge), lent.begin(), lent.end());
  }

  void attach(Part part) {
    if (open_.empty()) {
      if (part.node.kind == Kind::nothing) return;
      if (root.kind != Kind::nothing) {
        fail_at(file_, part.node.line, "a second document begins here; keep one in a file");
      }
      root = std::move(part.node);
      return;
    }
    Part& parent = open_.back();
    parent.values += part.values;
    parent.text_bytes += part.text_bytes;
    parent.depth = std::max(parent.depth, part.depth + 1);
    if (parent.node.kind == Kind::list) {
      parent.node.children.push_back(std::move(part.node));
    } else if (parent.pending_key) {
      part.node.key = parent.pending_key->text;
      part.node.line = parent.pending_key->line;
      part.node.follows_digit_and_comma = parent.pending_key->follows_digit_and_comma;
      parent.pending_key.reset();
      const std::vector<YamlNode>& earlier = parent.node.children;
      if (!earlier.empty()) reject_split_entry(file_, earlier.back(), part.node);
      parent.node.children.push_back(std::move(part.node));
    } else {
      take_key(parent, std::move(part.node));
    }
  }

  void take_key(Part& map, YamlNode key) const {
    if (key.kind != Kind::scalar) fail_at(file_, key.line, "a key must be a plain word");
    const auto [first, is_new] = map.key_lines.emplace(key.text, key.line);
    if (!is_new) {
      fail_at(file_, key.line,
              fmt::format("the key '{}' is repeated from line {}; remove one of the two",
                          clip(key.text, 60), first->second));
    }
    map.pending_key = std::move(key);
  }

  const Path& file_;
  YAML::Mark last_digit_ = YAML::Mark::null_mark();  ///< The last digit to end a plain scalar.
  std::vector<Part> open_;
  std::map<YAML::anchor_t, Part> anchors_;
  std::size_t values_ = 0;
  std::size_t text_bytes_ = 0;
};

/// Rejects lines that yaml-cpp would misread, or would reject without naming the cause.
void reject_misleading_lines(const Path& file, Bytes bytes) {
  // With its zero bytes removed, ASCII text in UTF-16 reads the same as in UTF-8.
  std::erase_if(bytes, [](char letter) { return letter == '\0' || letter == '\r'; });
  int number = 0;
  for (const std::string_view line : split_lines(bytes)) {
    ++number;
    const std::string_view content = trim(line);
    if (content.empty() || content.starts_with('#')) continue;
    if (line.substr(0, line.find_first_not_of(" \t")).find('\t') != std::string_view::npos) {
      fail_at(file, number, "this line is indented with a tab; use spaces");
    }
    if (line.starts_with("```")) fail_at(file, number, "this is a Markdown fence; remove the line");
    if (content.starts_with("\xc2\xa0") || content.find(":\xc2\xa0") != std::string_view::npos) {
      fail_at(file, number, "this line has a no-break space; use plain spaces");
    }
  }
}

}  // namespace

void fail_at(const Path& file, int line, const std::string& problem) {
  throw InputError(fmt::format("{}:{}: {}", file.string(), line, problem));
}

YamlNode read_yaml(const Path& file) {
  Bytes text = read_file(file, yaml_limit_bytes);
  // YAML allows a bare CR as a line end, but yaml-cpp does not know it.
  if (text.find('\n') == Bytes::npos) std::ranges::replace(text, '\r', '\n');
  reject_misleading_lines(file, text);
  std::istringstream stream(text);
  TreeBuilder builder(file);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    const int last_line = std::max(static_cast<int>(split_lines(text).size()), 1);
    fail_at(file, std::clamp(error.mark.line + 1, 1, last_line),
            fmt::format("not valid YAML ({}); check the indentation, colons, quotes and brackets "
                        "here and just above",
                        error.msg));
  }
  if (builder.root.kind == Kind::nothing) fail_at(file, 1, "the file is empty");
  return builder.root;
}

}  // namespace tuner::harness
