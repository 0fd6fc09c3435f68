#include "services/storage/listing.h"

#include <algorithm>
#include <span>

#include "services/storage/object_name.h"

namespace shunter::storage {
namespace {

class Walk {
 public:
  Walk(const Bucket* bucket, const ListQuery* query, const FolderRules* rules, FolderCache* cache)
      : bucket_(bucket), query_(query), rules_(rules), cache_(cache) {}

  ListPage page;

  // `name` is the folder as a prefix of names, with its final slash.
  Status Folder(const std::string& name, const std::string& path) {
    const StatusOr<FolderCache::Entries> entries =
        cache_->Read(*bucket_, path, !query_->has_page_token);
    if (absl::IsNotFound(entries.status())) return OkStatus();
    if (absl::IsPermissionDenied(entries.status()) &&
        (query_->include_skipped || name.size() > query_->prefix.size())) {
      AddSkipped(name, Obstacle::kUnreadable);
      return OkStatus();
    }
    RETURN_IF_ERROR(entries.status());
    if (!name.empty() && rules_->is_object(name)) AddObject(name);
    for (const Bucket::Entry& entry : FromStartOn(name, **entries)) {
      if (done_) break;
      RETURN_IF_ERROR(Visit(name + entry.key,
                            path.empty() ? entry.file_name : Format("{}/{}", path, entry.file_name),
                            entry.obstacle));
    }
    if (!done_) cache_->Drop(*entries);
    return OkStatus();
  }

 private:
  // The entry just before the start stays, since it may be the folder that holds the start.
  std::span<const Bucket::Entry> FromStartOn(const std::string& folder,
                                             const std::vector<Bucket::Entry>& entries) const {
    const auto first = std::ranges::partition_point(
        entries, [&](const Bucket::Entry& entry) { return folder + entry.key < query_->start; });
    return {first == entries.begin() ? first : first - 1, entries.end()};
  }

  Status Visit(const std::string& name, const std::string& path, Obstacle obstacle) {
    const bool is_folder = name.ends_with('/');
    const bool before_start =
        name < query_->start && !(is_folder && query_->start.starts_with(name));
    if (before_start || !name.starts_with(query_->prefix)) return OkStatus();
    done_ = !query_->end.empty() && name >= query_->end;
    if (done_) return OkStatus();
    if (obstacle != Obstacle::kNone || name.size() > kLongestObjectName) {
      AddSkipped(name, obstacle == Obstacle::kNone ? Obstacle::kLongName : obstacle);
      return OkStatus();
    }

    const size_t cut = query_->delimiter.empty()
                           ? std::string::npos
                           : name.find(query_->delimiter, query_->prefix.size());
    if (cut != std::string::npos) {
      AddPrefix(name.substr(0, cut + query_->delimiter.size()), name);
      return OkStatus();
    }
    if (is_folder) return Folder(name, path);
    AddObject(name);
    return OkStatus();
  }

  void AddObject(const std::string& name) {
    if (name >= query_->start && name.starts_with(query_->prefix) && HasRoomFor(name))
      page.objects.push_back(name);
  }

  void AddSkipped(const std::string& name, Obstacle obstacle) {
    if (query_->include_skipped && name >= query_->start && HasRoomFor(name))
      page.skipped.push_back({.name = name, .obstacle = obstacle});
  }

  // `name` is that of the entry that has this prefix.
  void AddPrefix(const std::string& prefix, const std::string& name) {
    const bool is_folder = name.ends_with('/');
    if (!page.prefixes.empty() && page.prefixes.back() == prefix) return;
    if ((is_folder && rules_->is_hidden(name)) || !HasRoomFor(prefix)) return;
    page.prefixes.push_back(prefix);
    if (query_->include_trailing_delimiter && name == prefix &&
        (!is_folder || rules_->is_object(name)))
      page.objects.push_back(name);
  }

  // False too for a name that the glob leaves out.
  bool HasRoomFor(const std::string& name) {
    if (query_->glob && !query_->glob->Matches(name)) return false;
    done_ = page.objects.size() + page.prefixes.size() + page.skipped.size() >= query_->limit;
    if (done_) page.next = name;
    return !done_;
  }

  const Bucket* bucket_;
  const ListQuery* query_;
  const FolderRules* rules_;
  FolderCache* cache_;
  bool done_ = false;
};

}  // namespace

StatusOr<ListPage> ListNames(const Bucket& bucket, const ListQuery& query, const FolderRules& rules,
                             FolderCache& cache) {
  const std::string top = query.prefix.substr(0, query.prefix.rfind('/') + 1);
  const StatusOr<std::string> path = PathOfFolder(top);
  Walk walk(&bucket, &query, &rules, &cache);
  // No object can have a prefix that is not a legal name.
  if (path.ok()) RETURN_IF_ERROR(walk.Folder(top, *path));
  return std::move(walk.page);
}

}  // namespace shunter::storage
