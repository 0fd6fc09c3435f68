#include "api/resource/filter_syntax.h"

#include <array>

#include "base/json.h"

namespace shunter::resource {
namespace {

constexpr size_t kLongestFilter = 20000;
constexpr int kDeepestFilter = 32;
constexpr std::string_view kSpace = " \t\r\n";

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), rest_(text) {}

  StatusOr<FilterNode> Parse() {
    if (AtEnd()) return FilterNode();
    ASSIGN_OR_RETURN(FilterNode root, ParseAll(0));
    if (!AtEnd()) return Expected("AND or OR");
    return root;
  }

 private:
  StatusOr<FilterNode> ParseAll(int depth) {
    FilterNode all{.kind = FilterNode::Kind::kAll};
    do {
      ASSIGN_OR_RETURN(all.children.emplace_back(), ParseAny(depth));
    } while (TakeKeyword("AND") || (!AtEnd() && !rest_.starts_with(')')));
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
    if (depth > kDeepestFilter) {
      return InvalidArgument("The filter is nested more than {} deep.", kDeepestFilter);
    }
    if (TakeKeyword("NOT") || Take("-")) {
      FilterNode negation{.kind = FilterNode::Kind::kNot};
      ASSIGN_OR_RETURN(negation.children.emplace_back(), ParseFactor(depth + 1));
      return negation;
    }
    if (!Take("(")) return ParseTerm();
    ASSIGN_OR_RETURN(FilterNode inner, ParseAll(depth + 1));
    if (!Take(")")) return Expected("\")\"");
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
    } while (ConsumePrefix(rest_, "."));
    if (ConsumePrefix(rest_, "(")) {
      term.comparison = Comparison::kHas;
      ASSIGN_OR_RETURN(term.value, ParseWord(" \t\r\n(),", "a value"));
      if (Take(",")) {
        ASSIGN_OR_RETURN(term.argument, ParseWord(" \t\r\n(),", "a value"));
      }
      return Take(")") ? StatusOr<FilterNode>(term) : Expected("\")\"");
    }
    for (const auto& [symbol, comparison] : kComparisons) {
      if (!Take(symbol)) continue;
      if (rest_.starts_with('~')) return Expected("a value; regular expressions are not supported");
      term.comparison = comparison;
      ASSIGN_OR_RETURN(term.value, ParseWord(" \t\r\n()", "a value"));
      return term;
    }
    return Expected("one of = != < <= > >= :");
  }

  // In quotes, or bare up to one of `stops`.
  StatusOr<std::string> ParseWord(std::string_view stops, std::string_view what) {
    if (AtEnd()) return Expected(what);
    const char quote = rest_.front();
    if (quote != '"' && quote != '\'') {
      std::string word(rest_.substr(0, rest_.find_first_of(stops)));
      if (word.empty()) return Expected(what);
      rest_.remove_prefix(word.size());
      return word;
    }
    std::string word;
    for (size_t i = 1; i < rest_.size(); ++i) {
      if (rest_[i] == quote) {
        // Clients quote values as JSON, which escapes all that is not ASCII.
        const Json json = Json::parse(rest_.substr(0, i + 1), nullptr, /*allow_exceptions=*/false);
        rest_.remove_prefix(i + 1);
        return json.is_string() ? json.get<std::string>() : word;
      }
      if (rest_[i] == '\\' && i + 1 < rest_.size()) ++i;
      word += rest_[i];
    }
    return Expected("a closing quote");
  }

  bool AtEnd() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(kSpace), rest_.size()));
    return rest_.empty();
  }

  bool Take(std::string_view symbol) { return !AtEnd() && ConsumePrefix(rest_, symbol); }

  bool TakeKeyword(std::string_view keyword) {
    if (AtEnd() || ToUpper(rest_.substr(0, rest_.find_first_of(" \t\r\n("))) != keyword)
      return false;
    rest_.remove_prefix(keyword.size());
    return true;
  }

  Status Expected(std::string_view what) const {
    return InvalidArgument("Cannot read the filter {} at character {}: expected {}.", Quoted(text_),
                           text_.size() - rest_.size() + 1, what);
  }

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace

StatusOr<FilterNode> ParseFilter(std::string_view text) {
  if (text.size() > kLongestFilter) {
    return InvalidArgument("The filter is over the limit of {} bytes.", kLongestFilter);
  }
  return Parser(text).Parse();
}

}  // namespace shunter::resource
