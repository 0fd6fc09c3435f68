#include "api/spec/typed_file.h"

#include "api/spec/document.h"
#include "base/file.h"

namespace shunter::spec {
namespace {

Json ScalarOf(const Node& node) {
  const std::string& text = node.text;
  if (node.quoted) return text;
  if (const std::string word = ToLower(text); word == "true" || word == "false")
    return word == "true";
  // A file's mode is written so.
  if (text.size() > 1 && text.size() < 8 && text[0] == '0' &&
      text.find_first_not_of("01234567") == std::string::npos) {
    return std::stoi(text, nullptr, 8);
  }
  if (const std::optional<int64_t> number = ParseInt(text)) return *number;
  return text;
}

Json ValueOf(const Node& node) {
  if (node.kind == Node::Kind::kNull) return nullptr;
  if (node.kind == Node::Kind::kScalar) return ScalarOf(node);
  Json value = node.kind == Node::Kind::kMap ? Json::object() : Json::array();
  for (const Node& child : node.children)
    (value.is_object() ? value[child.key] : value.emplace_back()) = ValueOf(child);
  return value;
}

}  // namespace

StatusOr<Json> ReadTypedFile(const std::string& path) {
  const StatusOr<std::string> bytes = ReadFile(path, kLargestDocument);
  if (!bytes.ok()) return FailedPrecondition("{}", MessageOf(bytes.status()));
  Diagnostics diagnostics;
  const std::optional<Node> document = bytes->empty() ? Node() : ParseDocument(*bytes, diagnostics);
  if (!document) return FailedPrecondition("{}", Describe(diagnostics.back(), path));
  if (document->kind == Node::Kind::kNull) return Json::object();
  if (document->kind != Node::Kind::kMap)
    return FailedPrecondition("{} must hold a map of keys and values.", path);
  return ValueOf(*document);
}

}  // namespace shunter::spec
