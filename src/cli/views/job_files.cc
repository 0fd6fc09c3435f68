#include "cli/views/job_files.h"

#include "api/spec/output_folders.h"
#include "base/file.h"
#include "cli/storage/storage_paths.h"
#include "cli/terminal.h"

namespace shunter::cli {
namespace {

// The gs:// paths of the objects and folders directly in `folder`.
StatusOr<Strings> EntriesOf(client::StorageClient& storage, const std::string& folder) {
  ASSIGN_OR_RETURN(const resource::ObjectUri uri, resource::ParseObjectUri(folder));
  Strings entries;
  const std::string prefix = AsPrefix(uri.object);
  const Status listed =
      storage.List(uri.bucket, {.prefix = prefix}, [&](const client::ObjectSummary& entry) {
        if (entry.name != prefix) entries.push_back(UriOf(uri.bucket, entry.name));
        return OkStatus();
      });
  if (!absl::IsNotFound(listed)) RETURN_IF_ERROR(listed);
  return entries;
}

Status CopyInto(client::StorageClient& storage, Strings paths, const std::string& folder,
                bool dry_run) {
  if (paths.empty()) return OkStatus();
  // With `./`, no folder's name passes for a bucket's or for standard output.
  paths.push_back(AsPrefix(folder.starts_with('/') ? folder : "./" + folder));
  return CopyPaths(storage, paths, /*recursive=*/true, dry_run);
}

}  // namespace

void ReportKeptFiles(client::StorageClient& storage, const spec::AnyJob& job) {
  const std::string kept = spec::KeptFolderOf(job.common);
  const bool has_output = job.common.job_spec().has_base_output_directory();
  if ((storage.IsGoogle() && !has_output) || EntriesOf(storage, kept).value_or(Strings()).empty())
    return;
  Notice(Printable(
      Format("The job's working files, which Vertex alone would not keep, are in {}. `shunter jobs "
             "download {}{}` "
             "fetches them.",
             kept, BaseName(job.common.name()), storage.IsGoogle() ? " --target vertex" : "")));
}

Status CopyContents(client::StorageClient& storage, const std::string& from,
                    const std::string& folder, bool dry_run) {
  ASSIGN_OR_RETURN(Strings entries, EntriesOf(storage, from));
  if (entries.empty()) return NotFound("{} holds no file.", from);
  return CopyInto(storage, std::move(entries), folder, dry_run);
}

Status DownloadOutput(client::StorageClient& storage, const spec::AnyJob& job,
                      const std::string& folder, bool dry_run) {
  const std::string& output = spec::OutputOf(job.common.job_spec());
  const std::string kept = spec::KeptFolderOf(job.common);
  Strings results;
  if (!output.empty()) {
    ASSIGN_OR_RETURN(results, EntriesOf(storage, output));
    for (const char* name : {"staged/", "workdir/"}) std::erase(results, AsPrefix(output) + name);
  }
  Strings working_files;
  if (!output.empty() || !storage.IsGoogle()) {
    ASSIGN_OR_RETURN(working_files, EntriesOf(storage, kept));
  }
  const std::string id = BaseName(job.common.name());
  if (results.empty() && working_files.empty()) {
    return NotFound("Job {} has {}written nothing to {}.", id,
                    spec::HasEnded(job.common.state()) ? "" : "so far ",
                    output.empty() ? "its working folder, and has no output folder" : output);
  }
  RETURN_IF_ERROR(CopyInto(storage, results, folder, dry_run));
  RETURN_IF_ERROR(CopyInto(storage, working_files, AsPrefix(folder) + "workdir", dry_run));
  if (!dry_run) Notice(Printable(Format("The output of job {} is in {}.", id, folder)));
  return OkStatus();
}

}  // namespace shunter::cli
