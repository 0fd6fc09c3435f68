#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace shunter::logs {

enum class Operator : uint8_t {
  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kHas,
  kMatches,
  kDoesNotMatch,
};

// A field, a function's call, or an argument that is plain text.
struct Operand {
  // The parts between dots. For a call, the function's name.
  Strings path;
  bool is_call = false;
  std::vector<Operand> arguments;

  std::string Text() const { return Join(path, "."); }
};

struct QueryNode {
  enum class Kind : uint8_t {
    kAll,
    kAny,
    kNot,
    // `operand op value`.
    kComparison,
    // `value` alone, which any field may hold.
    kGlobal,
    // `operand` alone, which is a call.
    kCall,
  };

  Kind kind = Kind::kAll;
  std::vector<QueryNode> children;
  Operand operand;
  Operator op = Operator::kHas;
  std::string value;
  // `*` and NULL_VALUE are special only without quotes.
  bool is_quoted = false;
};

// Cloud Logging's query language. It differs from the list filters of api/resource in its
// operators, functions and comments, and in that AND, OR and NOT must be capitals.
// `field=(a OR b)` comes out as two comparisons. An empty query is a kAll of nothing.
StatusOr<QueryNode> ParseQuery(std::string_view text);

}  // namespace shunter::logs
