#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/status.h"

namespace re2 {
class RE2;
}

namespace shunter::console {

// Looks for what a user typed, whatever the case of its letters, in any script. Thread-safe.
class TextSearch {
 public:
  // INVALID_ARGUMENT if it is too long or not UTF-8.
  static StatusOr<TextSearch> For(const std::string& wanted);

  // An empty search is found in every text.
  bool IsEmpty() const { return pattern_ == nullptr; }
  bool IsIn(std::string_view text) const;

 private:
  std::shared_ptr<const re2::RE2> pattern_;
};

}  // namespace shunter::console
