#pragma once

#include <functional>
#include <string>
#include <vector>

#include <set>
#include "base/file.h"
#include "client/launcher/member.h"
#include "client/launcher/project_file.h"
#include "client/storage_client.h"

namespace shunter::launcher {

// An object that a job needs.
struct Upload {
  std::string uri;
  // What the user knows it as.
  std::string label;
  // One file as it is, or any number in an archive.
  Members members;
  bool is_archive = false;
  // Its name holds a hash of its content, so one that is there already is the same.
  bool named_by_content = true;
  // At Google, one that is there already with another hash is damaged, and is replaced.
  bool repairs = true;
};

// All that is to be put in buckets before a job is submitted. Nothing is sent while it is gathered,
// so a job can be checked, shown and turned down first.
class Inputs {
 public:
  // `staging` is the gs:// folder for what has no other place.
  // So is `code` for packages, if it is given.
  explicit Inputs(std::string staging, const std::string& code = "")
      : staging_(std::move(staging)), code_(code.empty() ? staging_ : code) {}

  const std::string& Staging() const { return staging_; }
  const std::vector<Upload>& Uploads() const { return uploads_; }
  Strings& Warnings() { return warnings_; }
  // What the packages need in order to install and to start, such as pip's settings.
  StringMap& Variables() { return variables_; }

  // One whose URI is there already is dropped.
  void Add(Upload upload);
  bool Has(std::string_view uri) const;

  // Each returns the package's URI.
  StatusOr<std::string> AddArchive(std::string_view name, std::string label, Members members);
  // `files` are those of the project's folder, which pip is to build.
  StatusOr<std::string> AddProject(const ProjectFile& project, Members files);
  // A gs:// path, a wheel or source archive, or a folder that pip can build.
  StatusOr<std::string> AddPackageAt(const std::string& path);

  // A file beside the packages. Returns its path in a replica.
  StatusOr<std::string> AddText(std::string_view name, std::string label, std::string text);

 private:
  std::string staging_;
  std::string code_;
  std::vector<Upload> uploads_;
  std::set<std::string, std::less<>> uris_;
  Strings warnings_;
  StringMap variables_;
};

// `on_progress` hears how many bytes of how many have gone, from 0 on. It is not called for an
// object that is there already.
Status Send(client::StorageClient& storage, const Upload& upload,
            const std::function<void(int64_t, int64_t)>& on_progress);

// An empty file in TMPDIR that has no name.
StatusOr<Fd> ScratchFile();

}  // namespace shunter::launcher
