#include "services/pipelines/files_digest.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <set>

#include "base/crypto.h"
#include "base/file.h"
#include "services/storage/bucket_access.h"

namespace shunter::pipelines {
namespace {

class FileLister {
 public:
  // In a shared bucket another member could rewrite a file and set its time back, but could not set
  // its time of change. That also moves when a file is copied or linked, so only members pay for
  // it.
  explicit FileLister(bool with_change_times) : with_change_times_(with_change_times) {}

  Status Add(const std::string& path, const std::string& label, int depth = 0) {
    // So that a huge dataset does not hold up its run, only its first files count.
    constexpr int kMaxEntries = 100'000;
    constexpr int kMaxDepth = 64;
    if (++entries_ > kMaxEntries || depth > kMaxDepth) return OkStatus();
    const StatusOr<Fd> file = Open(path, O_PATH);
    struct stat info{};
    // Many artifacts, such as metrics, never have a file.
    if (!file.ok() || fstat(file->Get(), &info) != 0) return OkStatus();
    if (!S_ISDIR(info.st_mode)) {
      text_ += Format("{} {} {} {} {}\n", label.size(), label, info.st_size, NanosOf(info.st_mtim),
                      with_change_times_ ? NanosOf(info.st_ctim) : 0);
      return OkStatus();
    }
    if (depth > 0 && IsLink(path)) return OkStatus();
    ASSIGN_OR_RETURN(const Strings names, ListFolder(path));
    for (const std::string& name : names)
      RETURN_IF_ERROR(Add(JoinPath(path, name), JoinPath(label, name), depth + 1));
    return OkStatus();
  }

  const std::string& Text() const { return text_; }

 private:
  bool with_change_times_;
  int entries_ = 0;
  std::string text_;
};

}  // namespace

std::string DigestOfFiles(const PipelineValues& values, const std::string& member,
                          const jobs::JobPaths& paths, const storage::Buckets& buckets) {
  std::set<std::string> uris;
  for (const auto& [key, list] : values.artifacts()) {
    for (const vertex::Artifact& artifact : list.artifacts()) {
      std::string_view path = artifact.uri();
      if (ConsumePrefix(path, "gs://") || ConsumePrefix(path, "/gcs/"))
        uris.insert(Format("gs://{}", path));
    }
  }
  std::string text;
  for (const std::string& uri : uris) {
    const std::string bucket = storage::BucketOfUri(uri);
    FileLister files(!member.empty());
    if (bucket.empty() ||
        !storage::AuthorizeUse(buckets, {.member = member}, bucket, storage::Use::kRead).ok() ||
        !files.Add(paths.FolderOfUri(uri), uri).ok())
      return "";
    text += files.Text();
  }
  return Sha256(text);
}

}  // namespace shunter::pipelines
