#include "api/spec/document.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "api/spec/source_text.h"

namespace shunter::spec {
namespace {

constexpr size_t kDeepestNesting = 64;
// A few aliases can stand for gigabytes.
constexpr size_t kLargestExpansion = size_t{32} << 20U;

bool SameKey(std::string_view a, std::string_view b) {
  return ReplaceAll(ToLower(a), "_", "") == ReplaceAll(ToLower(b), "_", "");
}

struct Extent {
  size_t bytes = 0;
  size_t depth = 0;
};

Extent ExtentOf(const Node& node) {
  Extent extent{.bytes = sizeof node + node.text.size() + node.key.size()};
  for (const Node& child : node.children) {
    const Extent inner = ExtentOf(child);
    extent = {.bytes = extent.bytes + inner.bytes,
              .depth = std::max(extent.depth, inner.depth + 1)};
  }
  return extent;
}

// Replaces `<<: *base` by the entries of the base that the map does not have itself.
void Merge(Node& map) {
  if (std::ranges::count(map.children, "<<", &Node::key) == 0) return;
  std::vector<Node> bases;
  std::vector<Node> entries;
  std::set<std::string> keys;
  for (Node& entry : map.children) {
    if (entry.key != "<<" || entry.children.empty()) {
      keys.insert(entry.key);
      entries.push_back(std::move(entry));
    } else if (entry.kind == Node::Kind::kList) {
      std::ranges::move(entry.children, std::back_inserter(bases));
    } else {
      bases.push_back(std::move(entry));
    }
  }
  for (Node& base : bases) {
    for (Node& entry : base.children) {
      if (keys.insert(entry.key).second) entries.push_back(std::move(entry));
    }
  }
  map.children = std::move(entries);
}

// yaml-cpp's own tree forgets anchors, ignores merge keys and sets no limit on aliases.
class TreeBuilder final : public YAML::EventHandler {
 public:
  std::vector<Node> documents;

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (++document_count_ > kDeepestNesting) throw YAML::ParserException(mark, "unexpected text");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Add({.line = mark.line + 1}, anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    Add({.kind = Node::Kind::kScalar, .text = value, .line = mark.line + 1, .quoted = tag != "?"},
        anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw YAML::ParserException(mark, "an alias is inside its anchor");
    Charge(mark.line, found->second);
    Node copy = found->second;
    copy.anchored = false;
    Add(std::move(copy), YAML::NullAnchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    Begin(mark, Node::Kind::kList, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    Begin(mark, Node::Kind::kMap, anchor);
  }
  void OnSequenceEnd() override { End(); }
  void OnMapEnd() override { End(); }

 private:
  struct Open {
    Node node;
    YAML::anchor_t anchor;
    std::optional<Node> key;
  };

  void Charge(int line, const Node& node) {
    const Extent extent = ExtentOf(node);
    YAML::Mark mark;
    mark.line = line;
    if (open_.size() + extent.depth > kDeepestNesting) {
      throw YAML::ParserException(mark, Format("it is nested more than {} deep", kDeepestNesting));
    }
    expanded_bytes_ += extent.bytes;
    if (expanded_bytes_ > kLargestExpansion) {
      throw YAML::ParserException(
          mark, Format("its aliases expand to more than {} MiB", kLargestExpansion >> 20U));
    }
  }

  void Begin(const YAML::Mark& mark, Node::Kind kind, YAML::anchor_t anchor) {
    open_.push_back({.node = {.kind = kind, .line = mark.line + 1}, .anchor = anchor});
    Charge(mark.line, open_.back().node);
  }

  void End() {
    Open closed = std::move(open_.back());
    open_.pop_back();
    if (closed.node.kind == Node::Kind::kMap) Merge(closed.node);
    Add(std::move(closed.node), closed.anchor);
  }

  void Add(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      node.anchored = true;
      Charge(node.line - 1, node);
      anchors_[anchor] = node;
    }
    if (open_.empty()) {
      if (node.kind != Node::Kind::kNull) documents.push_back(std::move(node));
      return;
    }
    Open& parent = open_.back();
    parent.node.anchored |= node.anchored;
    if (parent.node.kind == Node::Kind::kMap) {
      if (!parent.key) {
        parent.key = std::move(node);
        return;
      }
      node.key = parent.key->text;
      node.line = parent.key->line;
      parent.key.reset();
    }
    parent.node.children.push_back(std::move(node));
  }

  std::vector<Open> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  size_t expanded_bytes_ = 0;
  size_t document_count_ = 0;
};

// The parser's words for these are obscure, and often come a line late.
Diagnostic SyntaxError(const YAML::Exception& error, const std::string& text) {
  const Strings lines = Split(text, '\n');
  const int line = std::clamp(error.mark.line + 1, 1, static_cast<int>(lines.size()) - 1);
  const bool json = Trim(text).starts_with('{') || Trim(text).starts_with('[');
  for (int i = json ? 0 : std::max(line - 2, 0); i < line; ++i) {
    if (json && (Trim(lines[i]).starts_with("//") || Contains(lines[i], ", //"))) {
      return {.message = "this line is a // comment, which JSON does not allow. Remove it.",
              .line = i + 1};
    }
    if (!json && Contains(lines[i].substr(0, lines[i].find_first_not_of(" \t")), "\t")) {
      return {.message = "this line is indented with a tab. YAML allows only spaces.",
              .line = i + 1};
    }
  }
  std::string advice;
  if (json || Contains(error.msg, "flow")) {
    advice = " Look for a missing bracket, comma or quote.";
  } else if (Contains(error.msg, "illegal") || error.msg.ends_with("map not found")) {
    advice = " Check the indentation, and put quotes around a value that holds \": \".";
  }
  return {.message = Format("this is not valid YAML or JSON: {}.{}", ToUtf8(error.msg), advice),
          .line = line};
}

// Turns `node` into a list if need be: files may give a lone item for one.
StatusOr<Node*> ItemAt(Node& node, std::string_view index_text) {
  if (node.kind != Node::Kind::kList) {
    Node list{.kind = Node::Kind::kList, .key = node.key, .line = node.line};
    if (node.kind != Node::Kind::kNull) list.children.push_back(std::move(node));
    node = std::move(list);
  }
  const std::optional<int64_t> index = ParseInt(index_text);
  if (!index || *index < 0 || *index > std::ssize(node.children)) {
    return InvalidArgument("{} has {}, so the index must be from 0 to {}", node.key,
                           Counted(std::ssize(node.children), "item"), node.children.size());
  }
  return *index == std::ssize(node.children) ? &node.children.emplace_back()
                                             : &node.children[*index];
}

StatusOr<Node*> Descend(Node& node, const std::string& step) {
  if (IsDigits(step) && node.Find(step) == nullptr) return ItemAt(node, step);
  if (node.kind == Node::Kind::kList) {
    return InvalidArgument("{0} is a list: give an index, as in {0}[0].{1}", node.key, step);
  }
  node.kind = Node::Kind::kMap;
  for (Node& child : node.children) {
    if (SameKey(child.key, step)) return &child;
  }
  return &node.children.emplace_back(Node{.key = step});
}

void ForgetLines(Node& node) {
  node.line = 0;
  for (Node& child : node.children) ForgetLines(child);
}

}  // namespace

const Node* Node::Find(std::string_view name) const {
  if (kind != Kind::kMap) return nullptr;
  const auto found =
      std::ranges::find_if(children, [&](const Node& child) { return SameKey(child.key, name); });
  return found == children.end() ? nullptr : &*found;
}

std::optional<Node> ParseDocument(std::string_view bytes, Diagnostics& diagnostics) {
  const std::optional<std::string> text = DecodeSource(bytes, diagnostics);
  if (!text) return std::nullopt;
  TreeBuilder builder;
  try {
    std::istringstream stream(JsonAsYaml(*text));
    for (YAML::Parser parser(stream); parser.HandleNextDocument(builder);) {
    }
  } catch (const YAML::Exception& error) {
    diagnostics.push_back(SyntaxError(error, *text));
    return std::nullopt;
  }
  if (builder.documents.size() > 1) {
    diagnostics.push_back({.message = "a second document starts here. Keep one in each file.",
                           .line = builder.documents[1].line});
    return std::nullopt;
  }
  return builder.documents.empty() ? Node() : std::move(builder.documents.front());
}

Status Assign(Node& root, std::string_view assignment) {
  const auto [path, text] = Cut(assignment, "=");
  const auto refuse = [&](std::string_view why) {
    return InvalidArgument("Cannot apply --set {}: {}.", Quoted(assignment), why);
  };
  if (path.empty() || path == assignment) return refuse("write PATH=VALUE");

  Node value{.kind = Node::Kind::kScalar, .text = std::string(text)};
  if (text.starts_with('[') || text.starts_with('{')) {
    Diagnostics problems;
    std::optional<Node> parsed = ParseDocument(text, problems);
    if (!parsed) return refuse("the value starts like a list or a map, but is not one");
    value = *std::move(parsed);
    ForgetLines(value);
  }
  Node* node = &root;
  const Strings steps = Split(ReplaceAll(ReplaceAll(path, "]", ""), "[", "."), '.');
  if (steps.size() > kDeepestNesting) return refuse("the path is too long");
  for (const std::string& step : steps) {
    const StatusOr<Node*> next = Descend(*node, step);
    if (!next.ok()) return refuse(MessageOf(next.status()));
    node = *next;
  }
  value.key = node->key;
  *node = std::move(value);
  return OkStatus();
}

}  // namespace shunter::spec
