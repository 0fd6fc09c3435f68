#include "client/launcher/source_tree.h"

#include <dirent.h>

#include <algorithm>
#include <filesystem>
#include <future>

#include "base/file.h"
#include "client/launcher/git.h"
#include "client/launcher/ignore_rules.h"
#include "client/launcher/never_packaged.h"

namespace shunter::launcher {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kBigFile = 10'000'000;

std::string Some(Strings items) {
  constexpr size_t kMaxShown = 5;
  const size_t more = items.size() - std::min(items.size(), kMaxShown);
  items.resize(items.size() - more);
  return Join(items, ", ") + (more == 0 ? "" : Format(" and {} more", more));
}

class Walk {
 public:
  Walk(std::string root, Reach reach, NameFilter wanted)
      : root_(std::move(root)), reach_(reach), wanted_(std::move(wanted)) {}

  Status Run() {
    if (reach_ != Reach::kNamedFolder) RETURN_IF_ERROR(DescendFromRepository());
    RETURN_IF_ERROR(Enter(root_, "", /*is_ignored=*/false));
    return TakeFound();
  }

  Members TakeFiles() {
    if (!std::ranges::is_sorted(files_, {}, &Member::name))
      std::ranges::sort(files_, {}, &Member::name);
    return std::move(files_);
  }

  void Report(Strings& warnings) const {
    if (!credentials_.empty())
      warnings.push_back(Format("Left out as credentials: {}.", Some(credentials_)));
    if (!links_.empty()) {
      warnings.push_back(Format(
          "Left out, as links to other folders or to nothing: {}. --extra-dir adds a folder.",
          Some(links_)));
    }
    if (tracked_ && !tracked_->ok()) {
      warnings.push_back(
          Format("All that .gitignore lists is left out, since git cannot say what it tracks: {}",
                 MessageOf(tracked_->status())));
    }
    if (const Strings big = BigFiles(); !big.empty()) {
      warnings.push_back(
          Format("Big files are uploaded again with each change to the code: {}. "
                 "List them in .gcloudignore, and keep data in a bucket.",
                 Some(big)));
    }
  }

 private:
  Strings BigFiles() const {
    Strings big;
    for (const Member& file : files_) {
      if (file.size > kBigFile) big.push_back(Format("{} ({})", file.name, SizeText(file.size)));
    }
    return big;
  }

  static Status Load(const std::string& file, size_t depth, IgnoreRules& rules) {
    if (!Exists(file) || IsFolder(file)) return OkStatus();
    // Like git, it does not mind a comment in another encoding.
    StatusOr<std::string> text = ReadText(file);
    if (!text.ok()) text = ReadFile(file);
    RETURN_IF_ERROR(text.status());
    // gcloud's `#!include:.gitignore` is a comment here, where that file counts anyway.
    rules.Add(ReplaceAll(*text, "\r\n", "\n"), depth);
    return OkStatus();
  }

  Status LoadBoth(const std::string& folder) {
    RETURN_IF_ERROR(Load(folder + "/.gitignore", path_.size(), git_));
    return Load(folder + "/.gcloudignore", path_.size(), gcloud_);
  }

  // `name` is a file's path from the root, or a folder's with a final slash. Git is asked only
  // once something is ignored.
  bool IsTracked(const std::string& name) {
    if (!tracked_) tracked_ = TrackedFiles(root_);
    if (!tracked_->ok()) return false;
    const auto next = std::ranges::lower_bound(**tracked_, name);
    return next != (*tracked_)->end() &&
           (name.ends_with('/') ? next->starts_with(name) : *next == name);
  }

  Status DescendFromRepository() {
    std::string top = RepositoryOf(root_);
    if (top.empty()) return OkStatus();
    RETURN_IF_ERROR(Load(top + "/.git/info/exclude", 0, git_));
    if (top == root_) return OkStatus();
    for (const std::string& name : Split(root_.substr(top.size() + 1), '/')) {
      RETURN_IF_ERROR(LoadBoth(top));
      top += "/" + name;
      path_.push_back(name);
      // A folder that the repository ignores is no part of it.
      if (gcloud_.Ignores(path_, /*is_folder=*/true)
              .value_or(git_.Ignores(path_, /*is_folder=*/true).value_or(false)))
        git_ = gcloud_ = {};
    }
    return OkStatus();
  }

  // An ignored folder is entered for the files that git tracks in it.
  Status Enter(const std::string& folder, const std::string& prefix, bool is_ignored) {
    const size_t git_count = git_.Count();
    const size_t gcloud_count = gcloud_.Count();
    RETURN_IF_ERROR(LoadBoth(folder));
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
    const std::string above = folder == "/" ? folder : folder + "/";
    // readdir() tells of a failure only by errno.
    while (listing && (errno = 0) == 0) {
      const dirent* entry = readdir(listing.get());
      if (entry == nullptr) break;
      const std::string& name = path_.emplace_back(entry->d_name);
      if (name != "." && name != "..")
        RETURN_IF_ERROR(Visit(above + name, prefix + name, entry->d_type, is_ignored));
      path_.pop_back();
    }
    if (errno != 0)
      return InvalidArgument("{} List it in .gcloudignore.",
                             MessageOf(SystemError("Cannot read {}", folder)));
    git_.Keep(git_count);
    gcloud_.Keep(gcloud_count);
    return OkStatus();
  }

  // `type` is the one that the listing gave, which spares most files a system call.
  Status Visit(std::string path, std::string name, int type, bool in_ignored_folder) {
    std::error_code unknown;
    const bool is_plain = type == DT_REG;
    const bool is_folder = !is_plain && IsFolder(path);
    if (reach_ == Reach::kScripts && (is_folder || !name.ends_with(".py"))) return OkStatus();
    if (!is_folder && wanted_ && !wanted_(name)) return OkStatus();
    const std::optional<bool> by_gcloud = gcloud_.Ignores(path_, is_folder);
    if (by_gcloud == true || IsClutter(path_.back(), path, is_folder)) return OkStatus();
    const bool is_ignored =
        !by_gcloud && (in_ignored_folder || git_.Ignores(path_, is_folder) == true);
    // Git tracks a link to a folder as it does a file.
    if (is_ignored && !IsTracked(name) && !(is_folder && IsTracked(name + "/"))) return OkStatus();
    if (!is_plain && fs::is_symlink(path, unknown) &&
        (is_folder ? LeadsAway(path) : !fs::exists(path, unknown))) {
      links_.push_back(name);
    } else if (is_folder && IsCredentialFolder(path_.back())) {
      credentials_.push_back(name);
    } else if (is_folder) {
      return Enter(path, name + "/", is_ignored && !IsTracked(name));
    } else if (is_plain || fs::is_regular_file(path, unknown)) {
      found_.emplace_back(std::move(name), std::move(path));
      if (found_.size() > kMaxFiles) return TakeFound();
    }
    return OkStatus();
  }

  // Out of the root, where a data set may lie, or in a circle.
  bool LeadsAway(const std::string& link) const {
    std::error_code unknown;
    const std::string target = fs::canonical(link, unknown).native() + "/";
    if (!target.starts_with(fs::canonical(root_, unknown).native() + "/")) return true;
    for (std::string above = link; above != root_ && above != "/";) {
      above = ParentOf(above);
      if ((fs::canonical(above, unknown).native() + "/").starts_with(target)) return true;
    }
    return false;
  }

  // Examining files is most of a walk's time, so threads share it.
  Status TakeFound() {
    constexpr size_t kFewestForThread = 250;
    std::ranges::sort(found_);
    Members examined(found_.size());
    const size_t threads = std::clamp<size_t>(found_.size() / kFewestForThread, 1, WorkerCount());
    const auto examine = [&](size_t part) -> Status {
      for (size_t i = found_.size() * part / threads; i < found_.size() * (part + 1) / threads;
           ++i) {
        auto& [name, path] = found_[i];
        ASSIGN_OR_RETURN(examined[i], Member::OfFile(std::move(name), std::move(path)));
      }
      return OkStatus();
    };
    std::vector<std::future<Status>> others;
    for (size_t part = 1; part < threads; ++part)
      others.push_back(std::async(std::launch::async, examine, part));
    Status status = examine(0);
    for (std::future<Status>& other : others) status.Update(other.get());
    RETURN_IF_ERROR(status);
    found_.clear();
    // A package adds a few files of its own.
    files_.reserve(files_.size() + examined.size() + 16);
    for (Member& file : examined) RETURN_IF_ERROR(Take(std::move(file)));
    return OkStatus();
  }

  Status Take(Member file) {
    if (IsCredentialFile(file)) {
      credentials_.push_back(file.name);
      return OkStatus();
    }
    size_ += file.size;
    files_.push_back(std::move(file));
    if (size_ <= kLargestTree && files_.size() <= kMaxFiles) return OkStatus();
    const Strings big = BigFiles();
    return InvalidArgument(
        "{} holds more than a package may: {} files, or {}. Among them: {}. List what the job does "
        "not need in .gcloudignore, and keep data in a bucket.",
        root_, kMaxFiles, SizeText(kLargestTree), big.empty() ? files_.back().name : Some(big));
  }

  std::string root_;
  Reach reach_;
  NameFilter wanted_;
  std::optional<StatusOr<Strings>> tracked_;
  IgnoreRules git_;
  IgnoreRules gcloud_;
  // From the top of the repository to the entry in hand.
  Strings path_;
  // Names and paths that have yet to be examined.
  std::vector<std::pair<std::string, std::string>> found_;
  Members files_;
  int64_t size_ = 0;
  Strings credentials_;
  Strings links_;
};

}  // namespace

StatusOr<Members> CollectFiles(const std::string& folder, Reach reach, Strings& warnings,
                               const NameFilter& wanted) {
  if (!IsFolder(folder)) return InvalidArgument("{} is not a folder.", folder);
  Walk walk(AbsolutePath(folder), reach, wanted);
  RETURN_IF_ERROR(walk.Run());
  walk.Report(warnings);
  return walk.TakeFiles();
}

}  // namespace shunter::launcher
