#include "client/launcher/recipe_template.h"

#include <algorithm>

#include "client/launcher/recipe_filters.h"

namespace shunter::launcher {
namespace {

using spec::Node;
using Nodes = std::vector<Node>;

// Variables multiply, so a few lines could ask for any amount.
constexpr size_t kMaxBytes = size_t{8} << 20U;

Strings WordsIn(std::string_view text) {
  Strings words = Split(text, ' ');
  std::erase(words, "");
  return words;
}

const Nodes& ChildrenOf(const Node* node) {
  static const Nodes kNone;
  return node == nullptr ? kNone : node->children;
}

// OUT_OF_RANGE marks a mistake in the recipe itself, which is told with its line.
class TemplateExpander {
 public:
  TemplateExpander(Values values, Inputs* inputs) : values_(std::move(values)), inputs_(inputs) {}

  int Line() const { return line_; }

  StatusOr<Cooked> Run(const Node& root) {
    for (const Node& entry : ChildrenOf(root.Find("let"))) {
      ASSIGN_OR_RETURN(values_[entry.key], TextsOf(entry));
    }
    for (const Node& rule : ChildrenOf(root.Find("refuse"))) RETURN_IF_ERROR(Check(rule));
    Cooked cooked;
    for (const Node& entry : ChildrenOf(root.Find("flags"))) {
      ASSIGN_OR_RETURN(cooked.flags[entry.key], TextsOf(entry));
    }
    ASSIGN_OR_RETURN(Nodes job, Fill(*root.Find("job")));
    if (job.size() != 1) return OutOfRange("job must come to one job file.");
    cooked.job = std::move(job.front());
    return cooked;
  }

 private:
  Status Check(const Node& rule) {
    line_ = rule.line;
    const Node* condition = rule.Find("when");
    const Node* reason = rule.Find("because");
    if (condition == nullptr || reason == nullptr)
      return OutOfRange("each item of refuse needs `when` and `because`.");
    ASSIGN_OR_RETURN(const bool holds, Holds(*condition));
    if (!holds) return OkStatus();
    ASSIGN_OR_RETURN(const Strings said, TextsOf(*reason));
    return InvalidArgument("{}", said.empty() ? reason->text : said.front());
  }

  // `NAME`, `not NAME`, `NAME is A|B` or `NAME is not A|B`; or a list, all of which must hold.
  StatusOr<bool> Holds(const Node& condition) {
    line_ = condition.line;
    for (const Node& part : condition.children) {
      ASSIGN_OR_RETURN(const bool holds, Holds(part));
      if (!holds) return false;
    }
    if (condition.kind == Node::Kind::kList) return true;
    auto [name, patterns] = Cut(condition.text, " is ");
    const bool negated = ConsumePrefix(name, "not ") != ConsumePrefix(patterns, "not ");
    ASSIGN_OR_RETURN(const Strings values, ValueOf(values_, Trim(name)));
    ASSIGN_OR_RETURN(const Strings wanted, Expand(patterns.empty() ? "*" : patterns));
    const bool matches =
        std::ranges::any_of(Split(Join(wanted, "|"), '|'), [&](const auto& pattern) {
          return std::ranges::any_of(values, [&](const std::string& value) {
            return MatchesWildcard(value, Trim(pattern));
          });
        });
    return matches != negated;
  }

  StatusOr<Strings> Evaluate(std::string_view expression) {
    const Strings steps = Split(expression, '|');
    ASSIGN_OR_RETURN(Strings values, ValueOf(values_, Trim(steps.front())));
    for (size_t i = 1; i < steps.size(); ++i) {
      ASSIGN_OR_RETURN(values, ApplyFilter(WordsIn(steps[i]), values, values_, *inputs_));
    }
    return values;
  }

  // One text for each way to choose a value for every `${...}`, and so none if one has no value.
  StatusOr<Strings> Expand(std::string_view text) {
    Strings results = {""};
    while (!text.empty()) {
      Strings endings;
      if (ConsumePrefix(text, "$${")) {
        endings = {"${"};
      } else if (ConsumePrefix(text, "${")) {
        if (!Contains(text, "}")) return OutOfRange("a ${{ has no }}. Write $${{ for the text.");
        ASSIGN_OR_RETURN(endings, Evaluate(Cut(text, "}").first));
        text = Cut(text, "}").second;
      } else {
        endings.emplace_back(text.substr(0, text.find('$', 1)));
        text.remove_prefix(endings[0].size());
      }
      Strings longer;
      for (const std::string& beginning : results) {
        for (const std::string& ending : endings) {
          bytes_ += sizeof(std::string) + longer.emplace_back(beginning + ending).size();
          if (bytes_ > kMaxBytes) return OutOfRange("it comes to over {} bytes.", kMaxBytes);
        }
      }
      results = std::move(longer);
    }
    return results;
  }

  StatusOr<Strings> TextsOf(const Node& node) {
    ASSIGN_OR_RETURN(const Nodes items, Items(node));
    Strings texts;
    for (const Node& item : items) {
      if (item.kind != Node::Kind::kScalar)
        return OutOfRange("{} must be text, not a map.", node.key);
      texts.push_back(item.text);
    }
    return texts;
  }

  // As Fill(), with a list's items in the place of the list.
  StatusOr<Nodes> Items(const Node& node) {
    ASSIGN_OR_RETURN(Nodes filled, Fill(node));
    if (filled.size() == 1 && filled[0].kind == Node::Kind::kList)
      return std::move(filled[0].children);
    return filled;
  }

  // What stands in the node's place: nothing, one node, or several texts.
  StatusOr<Nodes> Fill(const Node& node) {
    line_ = node.line;
    Nodes filled;
    if (node.kind == Node::Kind::kScalar) {
      ASSIGN_OR_RETURN(const Strings texts, Expand(node.text));
      for (const std::string& text : texts)
        filled.push_back({.kind = Node::Kind::kScalar, .text = text, .line = node.line});
      return filled;
    }
    if (const Node* condition = node.Find("when")) return Choose(node, *condition);
    if (const Node* choices = node.Find("first")) {
      for (const Node& choice : choices->children) {
        ASSIGN_OR_RETURN(filled, Fill(choice));
        if (!filled.empty()) break;
      }
      return filled;
    }
    ASSIGN_OR_RETURN(Node whole, FillChildren(node));
    if (!whole.children.empty() || (node.kind == Node::Kind::kMap && node.children.empty()))
      filled.push_back(std::move(whole));
    return filled;
  }

  StatusOr<Nodes> Choose(const Node& node, const Node& condition) {
    for (const Node& entry : node.children) {
      if (entry.key != "when" && entry.key != "then" && entry.key != "else")
        return OutOfRange("beside `when` stand only `then` and `else`, not {}.", Quoted(entry.key));
    }
    ASSIGN_OR_RETURN(const bool holds, Holds(condition));
    const Node* branch = node.Find(holds ? "then" : "else");
    return branch == nullptr ? Nodes() : Fill(*branch);
  }

  StatusOr<Node> FillChildren(const Node& node) {
    Node whole{.kind = node.kind, .line = node.line};
    for (const Node& child : node.children) {
      ASSIGN_OR_RETURN(Nodes parts, node.kind == Node::Kind::kList ? Items(child) : Fill(child));
      if (node.kind == Node::Kind::kMap && parts.size() > 1)
        parts = {Node{.kind = Node::Kind::kList, .children = std::move(parts), .line = child.line}};
      for (Node& part : parts) {
        part.key = child.key;
        whole.children.push_back(std::move(part));
      }
    }
    return whole;
  }

  Values values_;
  Inputs* inputs_;
  int line_ = 0;
  size_t bytes_ = 0;
};

}  // namespace

StatusOr<Cooked> Cook(const Recipe& recipe, Values values, Inputs& inputs) {
  TemplateExpander expander(std::move(values), &inputs);
  StatusOr<Cooked> cooked = expander.Run(recipe.root);
  if (!absl::IsOutOfRange(cooked.status())) return cooked;
  return InvalidArgument("{}:{}: {}", recipe.source, expander.Line(), MessageOf(cooked.status()));
}

}  // namespace shunter::launcher
