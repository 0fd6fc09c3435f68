#include "node/serving/input_files.h"

#include <fnmatch.h>

#include <filesystem>
#include <set>

#include "base/file.h"

namespace shunter::serving {
namespace {

constexpr const char* kWildcards = "*?[";

bool IsPlainFile(const std::string& path) {
  std::error_code unknown;
  return std::filesystem::is_regular_file(path, unknown);
}

// Finds the files below one folder whose paths match the parts of a pattern.
class Matcher {
 public:
  Matcher(std::string buckets_folder, const BatchPlan* plan, std::set<std::string>* found)
      : buckets_folder_(std::move(buckets_folder)), plan_(plan), found_(found) {}

  Status Match(const std::string& uri, Strings parts) const {
    ASSIGN_OR_RETURN(const std::string path, PathOfUri(buckets_folder_, uri));
    if (parts.empty() && IsPlainFile(path)) found_->insert(uri);
    if (parts.empty() || !IsFolder(path) || uri == plan_->output_folder ||
        uri == plan_->work_folder)
      return OkStatus();
    const std::string part = parts.front();
    const Strings rest(parts.begin() + 1, parts.end());
    if (part.find_first_of(kWildcards) == std::string::npos)
      return Match(JoinPath(uri, part), rest);
    if (part == "**" && !rest.empty()) RETURN_IF_ERROR(Match(uri, rest));
    const auto [start, end] = Cut(part, "**");
    parts.front() = Format("**{}", end);
    ASSIGN_OR_RETURN(const Strings names, ListFolder(path));
    for (const std::string& name : names) {
      // These are the service's own files.
      if (name.starts_with(".shunter-")) continue;
      if (Fits(name, part)) RETURN_IF_ERROR(Match(JoinPath(uri, name), rest));
      if (Contains(part, "**") && Fits(name, Format("{}*", start)) && !IsLink(JoinPath(path, name)))
        RETURN_IF_ERROR(Match(JoinPath(uri, name), parts));
    }
    return OkStatus();
  }

 private:
  static bool Fits(const std::string& name, const std::string& pattern) {
    return name == pattern || fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
  }

  std::string buckets_folder_;
  const BatchPlan* plan_;
  std::set<std::string>* found_;
};

StatusOr<std::set<std::string>> FilesOfInput(const std::string& buckets_folder,
                                             const BatchPlan& plan, const std::string& input) {
  ASSIGN_OR_RETURN(const std::string path, PathOfUri(buckets_folder, input));
  if (IsPlainFile(path)) return std::set{input};
  if (IsFolder(path))
    return NotFound("The input {} is a folder. For its files, give {}.", input,
                    JoinPath(input, "*"));
  const size_t slash = input.rfind('/', input.find_first_of(kWildcards));
  std::set<std::string> found;
  if (input.find_first_of(kWildcards) != std::string::npos) {
    RETURN_IF_ERROR(Matcher(buckets_folder, &plan, &found)
                        .Match(input.substr(0, slash), Split(input.substr(slash + 1), '/')));
  }
  if (found.empty()) return NotFound("The input {} names no file.", input);
  return found;
}

}  // namespace

StatusOr<std::string> PathOfUri(const std::string& buckets_folder, std::string_view uri) {
  std::string_view rest = uri;
  if (!ConsumePrefix(rest, "gs://") || rest.empty() || Contains(Format("/{}/", rest), "/../") ||
      Contains(rest, {"\0", 1}))
    return InvalidArgument("{} is not a Cloud Storage path: write gs://BUCKET/PATH.", Quoted(uri));
  return JoinPath(buckets_folder, rest);
}

StatusOr<Strings> ListInputFiles(const std::string& buckets_folder, const BatchPlan& plan) {
  Strings files;
  std::set<std::string> seen;
  for (const std::string& input : plan.inputs) {
    ASSIGN_OR_RETURN(const auto found, FilesOfInput(buckets_folder, plan, input));
    for (const std::string& file : found) {
      if (seen.insert(file).second) files.push_back(file);
    }
  }
  return files;
}

}  // namespace shunter::serving
