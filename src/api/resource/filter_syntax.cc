#include "api/resource/filter_syntax.h"

#include <array>

#include "api/resource/filter_cursor.h"
#include "base/json.h"

namespace shunter::resource {
namespace {

constexpr size_t kLongestFilter = 20000;

class Parser {
 public:
  explicit Parser(std::string_view text) : at_{.text = text} {}

  StatusOr<FilterNode> Parse() {
    if (at_.AtEnd()) return FilterNode();
    ASSIGN_OR_RETURN(FilterNode root, ParseAll(0));
    if (!at_.AtEnd()) return at_.Expected("AND or OR");
    return root;
  }

 private:
  StatusOr<FilterNode> ParseAll(int depth) {
    FilterNode all{.kind = FilterNode::Kind::kAll};
    do {
      ASSIGN_OR_RETURN(all.children.emplace_back(), ParseAny(depth));
    } while (TakeKeyword("AND") || (!at_.AtEnd() && !at_.rest.starts_with(')')));
    return all;
  }

  StatusOr<FilterNode> ParseAny(int depth) {
    FilterNode any{.kind = FilterNode::Kind::kAny};
    do {
      ASSIGN_OR_RETURN(any.children.emplace_back(), ParseFactor(depth));
    } while (TakeKeyword("OR"));
    return any;
  }

  StatusOr<FilterNode> ParseFactor(int depth) {
    RETURN_IF_ERROR(CheckFilterDepth(depth));
    if (TakeKeyword("NOT") || at_.Take("-")) {
      FilterNode negation{.kind = FilterNode::Kind::kNot};
      ASSIGN_OR_RETURN(negation.children.emplace_back(), ParseFactor(depth + 1));
      return negation;
    }
    if (!at_.Take("(")) return ParseTerm();
    ASSIGN_OR_RETURN(FilterNode inner, ParseAll(depth + 1));
    if (!at_.Take(")")) return at_.Expected("\")\"");
    return inner;
  }

  StatusOr<FilterNode> ParseTerm() {
    static constexpr auto kComparisons =
        std::to_array<std::pair<std::string_view, Comparison>>({{"!=", Comparison::kNotEqual},
                                                                {"<=", Comparison::kLessOrEqual},
                                                                {">=", Comparison::kGreaterOrEqual},
                                                                {"=", Comparison::kEqual},
                                                                {"<", Comparison::kLess},
                                                                {">", Comparison::kGreater},
                                                                {":", Comparison::kHas}});
    FilterNode term{.kind = FilterNode::Kind::kTerm};
    do {
      ASSIGN_OR_RETURN(term.path.emplace_back(), ParseWord(" \t\r\n().=!<>:", "a field's name"));
    } while (ConsumePrefix(at_.rest, "."));
    if (ConsumePrefix(at_.rest, "(")) {
      term.comparison = Comparison::kHas;
      ASSIGN_OR_RETURN(term.value, ParseWord(" \t\r\n(),", "a value"));
      if (at_.Take(",")) {
        ASSIGN_OR_RETURN(term.argument, ParseWord(" \t\r\n(),", "a value"));
      }
      return at_.Take(")") ? StatusOr<FilterNode>(term) : at_.Expected("\")\"");
    }
    for (const auto& [symbol, comparison] : kComparisons) {
      if (!at_.Take(symbol)) continue;
      if (at_.rest.starts_with('~'))
        return at_.Expected("a value; regular expressions are not supported");
      term.comparison = comparison;
      ASSIGN_OR_RETURN(term.value, ParseWord(" \t\r\n()", "a value"));
      return term;
    }
    return at_.Expected("one of = != < <= > >= :");
  }

  // In quotes, or bare up to one of `stops`.
  StatusOr<std::string> ParseWord(std::string_view stops, std::string_view what) {
    if (at_.AtEnd()) return at_.Expected(what);
    const char quote = at_.rest.front();
    if (quote != '"' && quote != '\'') {
      std::string word(at_.rest.substr(0, at_.rest.find_first_of(stops)));
      if (word.empty()) return at_.Expected(what);
      at_.rest.remove_prefix(word.size());
      return word;
    }
    std::string word;
    for (size_t i = 1; i < at_.rest.size(); ++i) {
      if (at_.rest[i] == quote) {
        // Clients quote values as JSON, which escapes all that is not ASCII.
        const Json json =
            Json::parse(at_.rest.substr(0, i + 1), nullptr, /*allow_exceptions=*/false);
        at_.rest.remove_prefix(i + 1);
        return json.is_string() ? json.get<std::string>() : word;
      }
      if (at_.rest[i] == '\\' && i + 1 < at_.rest.size()) ++i;
      word += at_.rest[i];
    }
    return at_.Expected("a closing quote");
  }

  bool TakeKeyword(std::string_view keyword) {
    if (at_.AtEnd() || ToUpper(at_.rest.substr(0, at_.rest.find_first_of(" \t\r\n("))) != keyword)
      return false;
    at_.rest.remove_prefix(keyword.size());
    return true;
  }

  FilterCursor at_;
};

}  // namespace

StatusOr<FilterNode> ParseFilter(std::string_view text) {
  if (text.size() > kLongestFilter) {
    return InvalidArgument("The filter is over the limit of {} bytes.", kLongestFilter);
  }
  return Parser(text).Parse();
}

}  // namespace shunter::resource
