#include "client/launcher/gin.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "api/spec/path_words.h"
#include "base/file.h"

namespace shunter::launcher {
namespace {

constexpr size_t kMaxGinFiles = 1000;

// The path of an `include "PATH"` line, as a part of that line; or nothing.
std::string_view IncludeIn(std::string_view line) {
  if (!ConsumePrefix(line, "include")) return {};
  line = Trim(line);
  if (!line.starts_with('"') && !line.starts_with('\'')) return {};
  return Cut(line.substr(1), line.substr(0, 1)).first;
}

bool IsNumber(std::string_view text) {
  ConsumePrefix(text, "-");
  if (text.empty() || (!absl::ascii_isdigit(text[0]) && text[0] != '.')) return false;
  if (ConsumePrefix(text, "0x"))
    return !text.empty() && std::ranges::all_of(text, absl::ascii_isxdigit);
  // Python takes 1_000 and 0.07, but not 1__0 or 007.
  const std::string plain = ReplaceAll(text, "_", "");
  return ParseDouble(plain) && !Contains(text, "__") && !text.ends_with('_') &&
         (!IsDigits(plain) || plain.size() == 1 || plain[0] != '0');
}

class Stager {
 public:
  Stager(const Strings* search_paths, std::string folder, Inputs* inputs)
      : search_paths_(search_paths), folder_(std::move(folder)), inputs_(inputs) {}

  StatusOr<std::string> Stage(const std::string& path) {
    const std::string source = AbsolutePath(path);
    if (std::ranges::count(open_, source) > 0) return InvalidArgument("{} includes itself.", path);
    if (const auto known = uris_.find(source); known != uris_.end())
      return spec::MountedPath(known->second);
    if (uris_.size() == kMaxGinFiles) return InvalidArgument("Over {} gin files.", kMaxGinFiles);
    ASSIGN_OR_RETURN(const std::string text, ReadText(path));
    const std::string name = BaseName(source);
    const int earlier = names_[name]++;
    const std::string uri =
        JoinPath(folder_, earlier == 0 ? name : Format("gin-{}/{}", earlier + 1, name));
    uris_[source] = uri;

    open_.push_back(source);
    Strings lines = Split(text, '\n');
    for (std::string& line : lines) RETURN_IF_ERROR(FollowInclude(ParentOf(source), line));
    open_.pop_back();
    inputs_->Add({.uri = uri,
                  .label = path,
                  .members = {{.text = Join(lines, "\n")}},
                  .named_by_content = false});
    return spec::MountedPath(uri);
  }

 private:
  Status FollowInclude(const std::string& beside, std::string& line) {
    const std::string_view included = IncludeIn(line);
    if (included.empty()) return OkStatus();
    // gin's own order, and then where people expect it.
    Strings places = *search_paths_;
    places.insert(places.begin(), ".");
    places.push_back(beside);
    for (const std::string& place : places) {
      const std::string path =
          included.starts_with('/') ? std::string(included) : JoinPath(place, included);
      if (!Exists(path) || IsFolder(path)) continue;
      ASSIGN_OR_RETURN(const std::string staged, Stage(path));
      line = "include " + DumpJson(staged);
      break;
    }
    return OkStatus();
  }

  const Strings* search_paths_;
  std::string folder_;
  Inputs* inputs_;
  // By source.
  StringMap uris_;
  // T5X writes a config.gin of its own in the folder, so that name is taken.
  std::map<std::string, int> names_ = {{"config.gin", 1}};
  Strings open_;
};

}  // namespace

StatusOr<Strings> StageGinFiles(const Strings& paths, const Strings& search_paths,
                                const std::string& folder, Inputs& inputs) {
  Stager stager(&search_paths, folder, &inputs);
  Strings staged;
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(staged.emplace_back(), stager.Stage(path));
  }
  return staged;
}

std::string AsGinValue(std::string_view text) {
  const std::string_view value = Trim(text);
  // In quotes, "false" would count as true.
  if (ToLower(value) == "true") return "True";
  if (ToLower(value) == "false") return "False";
  const bool enclosed =
      value.size() >= 2 &&
      Contains(R"(|""|''|[]|()|{}|)", Format("|{}{}|", value.front(), value.back()));
  const bool reference = value.size() >= 2 && (value[0] == '@' || value[0] == '%');
  if (enclosed || reference || value == "None" || IsNumber(value)) return std::string(value);
  return DumpJson(text);
}

}  // namespace shunter::launcher
