#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/spec/diagnostic.h"

namespace shunter::spec {

inline constexpr size_t kLargestDocument = size_t{1} << 20U;

// A YAML or JSON value, with aliases and merge keys resolved. Scalars stay as they were typed.
struct Node {
  enum class Kind : uint8_t { kNull, kScalar, kList, kMap };

  Kind kind = Kind::kNull;
  std::string text;
  // A list's items or a map's values.
  std::vector<Node> children;
  // In a map, its key.
  std::string key;
  // In a map, the line of its key.
  int line = 0;
  // It, or something in it, has an anchor.
  bool anchored = false;
  // A scalar in quotes or in a block, which is text whatever it looks like.
  bool quoted = false;

  // The value of a key in either case style, or null.
  const Node* Find(std::string_view name) const;
};

// Nothing, and an error, if `bytes` is not one well-formed document within the limits.
std::optional<Node> ParseDocument(std::string_view bytes, Diagnostics& diagnostics);

// Applies `PATH=VALUE`, where PATH is like `workerPoolSpecs[0].replicaCount` and VALUE is text, or
// a list or map in brackets or braces. The index after a list's last item appends.
Status Assign(Node& root, std::string_view assignment);

}  // namespace shunter::spec
