#pragma once

#include <string>

#include "api/spec/any_job.h"
#include "client/storage_client.h"

// The files that a job has made, as the commands show and fetch them.
namespace shunter::cli {

// Says where the job's working files are kept, if it left any.
void ReportKeptFiles(client::StorageClient& storage, const spec::AnyJob& job);

// Copies the job's output folder to `folder`, apart from its staged inputs and the working files of
// other jobs that share it.
Status DownloadOutput(client::StorageClient& storage, const spec::AnyJob& job,
                      const std::string& folder, bool dry_run);

// Copies all that is in the gs:// folder `from` into a folder of this machine.
Status CopyContents(client::StorageClient& storage, const std::string& from,
                    const std::string& folder, bool dry_run);

}  // namespace shunter::cli
