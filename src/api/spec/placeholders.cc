#include "api/spec/placeholders.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>

#include "api/resource/fields.h"
#include "base/json.h"

namespace shunter::spec {
namespace {

// How much of a field is the user's own language, in which almost anything may be meant.
enum class Freedom : uint8_t {
  // The name of an image, a network or an account, which is in lower case.
  kResourceName,
  kText,
  // It may be read by a shell.
  kCommand,
};

bool IsCapital(char c) { return absl::ascii_isupper(c) || absl::ascii_isdigit(c) || c == '_'; }

std::string_view CapitalsAt(std::string_view text, bool with_hyphens) {
  if (text.empty() || !absl::ascii_isupper(text[0])) return {};
  return {text.begin(), std::ranges::find_if_not(text, [&](char c) {
            return IsCapital(c) || (with_hyphens && c == '-');
          })};
}

// The placeholder that `text` begins with, or "".
std::string_view PlaceholderAt(std::string_view text, Freedom freedom) {
  const auto through = [&](std::string_view end) {
    const size_t at = text.substr(0, 80).find(end);
    return text.substr(0, at == std::string_view::npos ? 0 : at + end.size());
  };
  if (ToLower(text.substr(0, 5)) == "<your") return through(">");
  if (text.starts_with("YOUR_") || text.starts_with("YOUR-")) return CapitalsAt(text, true);
  if (freedom == Freedom::kCommand) return {};
  if (text.starts_with("${")) return through("}");
  if (text.starts_with('$') && CapitalsAt(text.substr(1), false).size() > 1)
    return text.substr(0, 1 + CapitalsAt(text.substr(1), false).size());
  if (freedom == Freedom::kText) return {};
  if (text.starts_with('<')) return through(">");
  if (text.starts_with("{{")) return through("}}");
  const std::string_view word = CapitalsAt(text, false);
  const std::string_view rest = text.substr(word.size());
  return word.size() > 2 && (rest.empty() || !absl::ascii_islower(rest[0])) ? word : "";
}

Freedom FreedomOf(const std::string& field) {
  if (field == "command" || field == "args") return Freedom::kCommand;
  static const std::set<std::string_view> kNames = {"imageUri",       "executorImageUri", "network",
                                                    "serviceAccount", "tensorboard",      "server"};
  return kNames.contains(field) ? Freedom::kResourceName : Freedom::kText;
}

class Finder {
 public:
  void Search(const Json& value, const std::string& field, const Site& site) {
    if (value.is_string()) return SearchText(value.get<std::string>(), field, site);
    if (!value.is_structured()) return;
    for (size_t index = 0; const auto& item : value.items()) {
      Search(item.value(), value.is_array() ? field : item.key(),
             value.is_array() ? site.Item(index++) : site.Field(item.key()));
    }
  }

 private:
  void SearchText(std::string_view text, const std::string& field, const Site& site) {
    // An image's tag may be in capitals.
    const size_t tag = ToLower(field).ends_with("imageuri") ? text.rfind(':') : text.size();
    Strings found;
    for (size_t at = 0; at < text.size(); ++at) {
      if (at > 0 && absl::ascii_isalnum(text[at - 1]) && absl::ascii_isalnum(text[at])) continue;
      const std::string_view word =
          PlaceholderAt(text.substr(at), at > tag ? Freedom::kText : FreedomOf(field));
      if (word.empty()) continue;
      if (named_.emplace(word).second) found.push_back(Quoted(word));
      at += word.size() - 1;
    }
    if (found.empty()) return;
    site.Warn("holds what looks like a placeholder that was never filled in: {}. Replace it{}.",
              Join(found, ", "),
              field == "value" && Contains(text, "$") ? ", or write $(NAME) for a variable" : "");
  }

  std::set<std::string> named_;
};

}  // namespace

Diagnostics FindPlaceholders(const AnyJob& job, std::string_view spec_field) {
  Diagnostics diagnostics;
  const Site top(&diagnostics, "");
  Finder finder;
  finder.Search(job.common.display_name(), "displayName", top.Field("displayName"));
  finder.Search(ParseJsonObject(resource::ToJson(job.common.job_spec())).value_or(Json()), "",
                top.Field(spec_field));
  return diagnostics;
}

}  // namespace shunter::spec
