#include "base/json_depth.h"

namespace shunter {

// nlohmann's own hook for this takes quadratic time on a long list of objects.
Status CheckJsonDepth(std::string_view text) {
  constexpr int kDeepest = 64;
  int depth = 0;
  // That of the open string. Protobuf's parser also takes single ones.
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') {
      ++i;
    } else if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if ((c == '[' || c == '{') && ++depth > kDeepest) {
      return InvalidArgument("The JSON is nested more than {} deep.", kDeepest);
    }
  }
  return OkStatus();
}

}  // namespace shunter
