#include "client/launcher/inputs.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "api/resource/crc32c.h"
#include "api/spec/path_words.h"
#include "base/file.h"
#include "base/process.h"
#include "client/launcher/archive.h"
#include "client/launcher/digest.h"
#include "client/launcher/git.h"
#include "client/launcher/project_file.h"
#include "client/launcher/source_tree.h"

namespace shunter::launcher {
namespace {

// Copied first, so that a file which changes meanwhile never gets the name of its old content.
StatusOr<Fd> ContentOf(const Upload& upload) {
  ASSIGN_OR_RETURN(Fd file, ScratchFile());
  RETURN_IF_ERROR(upload.is_archive
                      ? WriteArchive(upload.members, file.Get())
                      : ReadMember(upload.members.front(), [&](std::string_view bytes) {
                          return WriteAll(file.Get(), bytes);
                        }));
  if (lseek(file.Get(), 0, SEEK_SET) != 0) return SystemError("Cannot read {} back", upload.label);
  return file;
}

// It leaves the file at its start.
StatusOr<std::string> Crc32cOf(const Fd& file) {
  uint32_t crc = 0;
  RETURN_IF_ERROR(ForEachBlock(file.Get(), [&](std::string_view block) {
    crc = resource::ExtendCrc32c(crc, block);
    return OkStatus();
  }));
  lseek(file.Get(), 0, SEEK_SET);
  return resource::EncodeCrc32c(crc);
}

}  // namespace

void Inputs::Add(Upload upload) {
  if (uris_.insert(upload.uri).second) uploads_.push_back(std::move(upload));
}

bool Inputs::Has(std::string_view uri) const { return uris_.contains(uri); }

StatusOr<std::string> Inputs::AddArchive(std::string_view name, std::string label,
                                         Members members) {
  ASSIGN_OR_RETURN(const std::string hash, Digest(members));
  std::string uri = JoinPath(code_, Format("shunter/packages/{}-{}.tar.gz", name, hash));
  Add({.uri = uri, .label = std::move(label), .members = std::move(members), .is_archive = true});
  return uri;
}

StatusOr<std::string> Inputs::AddProject(const ProjectFile& project, Members files) {
  // The archive has no repository, and such builds then read the version from this file.
  if (project.takes_version_from_git && std::ranges::count(files, "PKG-INFO", &Member::name) == 0) {
    files.push_back({.name = "PKG-INFO",
                     .text = Format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", project.name,
                                    VersionFromTags(project.folder))});
  }
  for (Member& file : files) file.name.insert(0, "package/");
  return AddArchive("package", project.folder, std::move(files));
}

StatusOr<std::string> Inputs::AddText(std::string_view name, std::string label, std::string text) {
  Members file = {{.text = std::move(text)}};
  ASSIGN_OR_RETURN(const std::string hash, Digest(file));
  std::string uri = JoinPath(code_, Format("shunter/packages/{}/{}", hash, name));
  Add({.uri = uri, .label = std::move(label), .members = std::move(file)});
  return spec::MountedPath(uri);
}

StatusOr<std::string> Inputs::AddPackageAt(const std::string& path) {
  if (path.starts_with("gs://")) return path;
  if (IsFolder(path)) {
    ASSIGN_OR_RETURN(const ProjectFile project, ProjectFile::Read(path));
    if (!project.is_package) {
      return InvalidArgument(
          "{} is no package: it has no setup.py, and no pyproject.toml with a [build-system]. "
          "--extra-dir takes a plain folder.",
          path);
    }
    ASSIGN_OR_RETURN(Members files, CollectFiles(path, Reach::kProject, warnings_));
    return AddProject(project, std::move(files));
  }
  Members file(1);
  ASSIGN_OR_RETURN(file[0], Member::OfFile(BaseName(path), path));
  if (!path.ends_with(".whl") && !path.ends_with(".tar.gz") && !path.ends_with(".zip"))
    return InvalidArgument("{} is no package. Give a .whl or .tar.gz file, or a folder.", path);
  // pip reads a wheel's name, so that stays.
  ASSIGN_OR_RETURN(const std::string hash, Digest(file));
  std::string uri = JoinPath(code_, Format("shunter/packages/{}/{}", hash, BaseName(path)));
  Add({.uri = uri, .label = path, .members = std::move(file)});
  return uri;
}

Status Send(client::StorageClient& storage, const Upload& upload,
            const std::function<void(int64_t, int64_t)>& on_progress) {
  ASSIGN_OR_RETURN(const resource::ObjectUri uri, resource::ParseObjectUri(upload.uri));
  std::string stored_hash;
  if (upload.named_by_content) {
    // At Google a damaged copy would cost a job's start, which takes far longer than packing again.
    const bool compares = storage.IsGoogle() && upload.repairs;
    const auto found = compares ? storage.StatContent(uri) : storage.Stat(uri);
    if (found.ok()) stored_hash = found->crc32c;
    // Some may write to a bucket and not read it.
    const bool is_missing =
        absl::IsNotFound(found.status()) || absl::IsPermissionDenied(found.status());
    if (!is_missing && (!compares || stored_hash.empty())) return found.status();
  }
  ASSIGN_OR_RETURN(const Fd content, ContentOf(upload));
  if (!stored_hash.empty()) {
    ASSIGN_OR_RETURN(const std::string hash, Crc32cOf(content));
    if (hash == stored_hash) return OkStatus();
  }
  ASSIGN_OR_RETURN(const int64_t size, FileSize(content.Get()));
  RETURN_IF_ERROR(storage.EnsureBucket(uri.bucket).status());
  on_progress(0, size);
  Status sent = storage.Upload(content.Get(), uri, [&](int64_t done) { on_progress(done, size); });
  if (sent.ok()) return sent;
  return {sent.code(),
          Format("Cannot copy {} to {}: {}", upload.label, upload.uri, MessageOf(sent))};
}

StatusOr<Fd> ScratchFile() {
  const std::string folder = GetEnv("TMPDIR");
  std::string path = (folder.empty() ? "/tmp" : folder) + "/shunter-XXXXXX";
  Fd file(mkostemp(path.data(), O_CLOEXEC));
  if (!file.IsOpen()) return SystemError("Cannot make a file in {}", ParentOf(path));
  unlink(path.c_str());
  return file;
}

}  // namespace shunter::launcher
