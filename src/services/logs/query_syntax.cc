#include "services/logs/query_syntax.h"

#include <absl/strings/ascii.h>

#include <array>
#include <optional>

#include "api/resource/filter_cursor.h"
#include "base/json.h"

namespace shunter::logs {
namespace {

constexpr size_t kLongestQuery = 20'000;
constexpr int kMaxTerms = 2000;
// `field=(a OR b)` is compiled once for each value, with any regular expression in `field`.
constexpr size_t kLongestRepetition = 10 * kLongestQuery;
constexpr std::string_view kEndsValue = " \t\r\n()";
constexpr std::string_view kEndsName = " \t\r\n().,=!<>:~\"";

size_t LengthOf(const Operand& operand) {
  size_t length = operand.Text().size();
  for (const Operand& argument : operand.arguments) length += 1 + LengthOf(argument);
  return length;
}

class QueryParser {
 public:
  explicit QueryParser(std::string_view text) : at_{.text = text, .comment_mark = "--"} {}

  StatusOr<QueryNode> Parse() {
    if (at_.AtEnd()) return QueryNode();
    ASSIGN_OR_RETURN(QueryNode root, ParseAll(nullptr, 0));
    if (!at_.AtEnd()) return at_.Expected("AND or OR");
    return root;
  }

 private:
  using Kind = QueryNode::Kind;

  // Inside `field=(...)`, `comparison` is what each value completes.
  StatusOr<QueryNode> ParseAll(const QueryNode* comparison, int depth) {
    QueryNode all{.kind = Kind::kAll};
    do {
      ASSIGN_OR_RETURN(all.children.emplace_back(), ParseAny(comparison, depth));
    } while (TakeKeyword("AND") || (!at_.AtEnd() && !at_.rest.starts_with(')')));
    return all;
  }

  StatusOr<QueryNode> ParseAny(const QueryNode* comparison, int depth) {
    QueryNode any{.kind = Kind::kAny};
    do {
      ASSIGN_OR_RETURN(any.children.emplace_back(), ParseFactor(comparison, depth));
    } while (TakeKeyword("OR"));
    return any;
  }

  StatusOr<QueryNode> ParseFactor(const QueryNode* comparison, int depth) {
    RETURN_IF_ERROR(resource::CheckFilterDepth(depth));
    if (at_.AtEnd() || AtKeyword("AND") || AtKeyword("OR"))
      return at_.Expected(comparison != nullptr ? "a value" : "a comparison");
    const bool is_number =
        comparison != nullptr && at_.rest.size() > 1 && absl::ascii_isdigit(at_.rest[1]);
    if (TakeKeyword("NOT") || (!is_number && at_.Take("-"))) {
      QueryNode negation{.kind = Kind::kNot};
      ASSIGN_OR_RETURN(negation.children.emplace_back(), ParseFactor(comparison, depth + 1));
      return negation;
    }
    if (at_.rest.starts_with('(')) return ParseGroup(comparison, depth);
    if (++terms_ > kMaxTerms)
      return InvalidArgument("The filter is over the limit of {} terms.", kMaxTerms);
    if (comparison == nullptr) return ParseTerm(depth);
    repeated_ += LengthOf(comparison->operand);
    if (repeated_ > kLongestRepetition) {
      return InvalidArgument(
          "With the left side counted for each value in parentheses, the filter is over the limit "
          "of {} characters.",
          kLongestRepetition);
    }
    return ParseValue(*comparison);
  }

  StatusOr<QueryNode> ParseGroup(const QueryNode* comparison, int depth) {
    at_.rest.remove_prefix(1);
    ASSIGN_OR_RETURN(QueryNode inner, ParseAll(comparison, depth + 1));
    if (!at_.Take(")")) return at_.Expected("\")\"");
    return inner;
  }

  StatusOr<QueryNode> ParseTerm(int depth) {
    QueryNode term{.kind = Kind::kComparison};
    ASSIGN_OR_RETURN(term.operand, ParseOperand(depth));
    if (const std::optional<Operator> op = TakeOperator()) {
      term.op = *op;
      if (at_.AtEnd()) return at_.Expected("a value");
      return at_.rest.starts_with('(') ? ParseGroup(&term, depth) : ParseValue(term);
    }
    term.kind = term.operand.is_call ? Kind::kCall : Kind::kGlobal;
    term.value = term.operand.Text();
    return term;
  }

  StatusOr<Operand> ParseOperand(int depth) {
    RETURN_IF_ERROR(resource::CheckFilterDepth(depth));
    Operand operand;
    const bool is_quoted = !at_.AtEnd() && AtQuote();
    do {
      ASSIGN_OR_RETURN(operand.path.emplace_back(),
                       ParseWord(kEndsName, "a field's name, or text in quotes"));
    } while (ConsumePrefix(at_.rest, "."));
    operand.is_call = !is_quoted && ConsumePrefix(at_.rest, "(");
    if (!operand.is_call || at_.Take(")")) return operand;
    do {
      ASSIGN_OR_RETURN(operand.arguments.emplace_back(), ParseOperand(depth + 1));
    } while (at_.Take(","));
    if (!at_.Take(")")) return at_.Expected("\")\"");
    return operand;
  }

  std::optional<Operator> TakeOperator() {
    using enum Operator;
    static constexpr auto kSymbols =
        std::to_array<std::pair<std::string_view, Operator>>({{"=~", kMatches},
                                                              {"!~", kDoesNotMatch},
                                                              {"!=", kNotEqual},
                                                              {"<=", kLessOrEqual},
                                                              {">=", kGreaterOrEqual},
                                                              {"=", kEqual},
                                                              {"<", kLess},
                                                              {">", kGreater},
                                                              {":", kHas}});
    for (const auto& [symbol, op] : kSymbols) {
      if (at_.Take(symbol)) return op;
    }
    return std::nullopt;
  }

  StatusOr<QueryNode> ParseValue(QueryNode comparison) {
    // As in `a==b`, or `a= AND b`, which would otherwise match nothing without a word.
    if (Contains("=<>~", at_.rest.substr(0, 1)) || AtKeyword("AND") || AtKeyword("OR"))
      return at_.Expected("a value");
    comparison.is_quoted = AtQuote();
    ASSIGN_OR_RETURN(comparison.value, ParseWord(kEndsValue, "a value"));
    if (!comparison.is_quoted && at_.rest.starts_with('('))
      return at_.Expected("a value in quotes; a function cannot give one");
    return comparison;
  }

  // In quotes, or bare up to one of `stops`.
  StatusOr<std::string> ParseWord(std::string_view stops, std::string_view what) {
    if (AtQuote()) return ParseQuoted();
    std::string word(at_.rest.substr(0, at_.rest.find_first_of(stops)));
    if (word.empty()) return at_.Expected(what);
    at_.rest.remove_prefix(word.size());
    return word;
  }

  StatusOr<std::string> ParseQuoted() {
    const std::string_view quote = at_.rest.substr(0, 1);
    at_.rest.remove_prefix(1);
    std::string word;
    while (!ConsumePrefix(at_.rest, quote)) {
      if (at_.rest.empty()) return at_.Expected("a closing quote");
      if (TakeEscape(word)) continue;
      word += at_.rest.front();
      at_.rest.remove_prefix(1);
    }
    return word;
  }

  // JSON's escapes, since clients quote values with its libraries. Any other keeps its backslash,
  // so that a regular expression can have `\d` and `\b`.
  bool TakeEscape(std::string& word) {
    if (!at_.rest.starts_with('\\') || at_.rest.starts_with("\\b")) return false;
    if (ConsumePrefix(at_.rest, "\\'")) {
      word += '\'';
      return true;
    }
    // `\n`, `\uXXXX`, or a surrogate pair.
    for (const size_t length : {2, 6, 12}) {
      const std::string_view escape = at_.rest.substr(0, length);
      const Json json = Json::parse(Format("\"{}\"", escape), nullptr, /*allow_exceptions=*/false);
      if (!json.is_string()) continue;
      word += json.get<std::string>();
      at_.rest.remove_prefix(escape.size());
      return true;
    }
    return false;
  }

  bool AtQuote() const { return at_.rest.starts_with('"') || at_.rest.starts_with('\''); }

  bool AtKeyword(std::string_view keyword) {
    return !at_.AtEnd() && at_.rest.substr(0, at_.rest.find_first_of(" \t\r\n()\"")) == keyword;
  }

  bool TakeKeyword(std::string_view keyword) { return AtKeyword(keyword) && at_.Take(keyword); }

  resource::FilterCursor at_;
  int terms_ = 0;
  size_t repeated_ = 0;
};

}  // namespace

StatusOr<QueryNode> ParseQuery(std::string_view text) {
  if (CountCodePoints(text) > kLongestQuery)
    return InvalidArgument("The filter is over the limit of {} characters.", kLongestQuery);
  return QueryParser(text).Parse();
}

}  // namespace shunter::logs
