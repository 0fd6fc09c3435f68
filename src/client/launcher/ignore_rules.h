#pragma once

#include <string_view>
#include <vector>

#include <optional>
#include "base/text.h"

namespace shunter::launcher {

// Patterns as .gitignore has them. Of those that match a path, the last one added decides.
class IgnoreRules {
 public:
  // `depth` is the number of names that lead from the top to the folder that `text` lies in.
  void Add(std::string_view text, size_t depth);

  size_t Count() const { return rules_.size(); }
  // Drops the rules that were added after there were `count`.
  void Keep(size_t count) { rules_.resize(count); }

  // Nothing if no rule matches. `path` is the names from the top; its folders are not judged.
  std::optional<bool> Ignores(const Strings& path, bool is_folder) const;

 private:
  struct Rule {
    Strings parts;
    size_t depth = 0;
    bool anchored = false;
    bool folders_only = false;
    bool negated = false;
  };

  std::vector<Rule> rules_;
};

}  // namespace shunter::launcher
