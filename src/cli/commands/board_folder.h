#pragma once

#include <map>
#include <string>

#include "cli/context.h"
#include "client/experiment_client.h"
#include "client/storage_client.h"

namespace shunter::cli {

// What TensorBoard is given to read for a job or an experiment.
class BoardFolder {
 public:
  // `scratch` is an empty folder.
  static StatusOr<BoardFolder> For(Context& context, const std::string& reference,
                                   std::string scratch);

  // A job's own folder where that is on this machine, and otherwise the scratch folder.
  const std::string& Path() const { return path_; }
  // The name of the custom job that it shows, if that has not ended; otherwise "".
  const std::string& LiveJob() const { return live_job_; }
  // Brings the scratch folder up to date.
  Status Refresh();
  // Copies the profiles that TensorBoard has captured into the scratch folder to the job's output.
  Status KeepProfiles();

 private:
  BoardFolder(Context* context, client::Connection* connection, std::string scratch)
      : context_(context), connection_(connection), path_(std::move(scratch)) {}

  std::string LocalFolderOf(const std::string& uri) const;
  // Shows the folders at `place`: by links, or by copies of what TensorBoard reads.
  Status Show(const Strings& uris, const std::string& place);
  Status Copy(const std::string& uri, const std::string& place);
  Status ShowRun(client::ExperimentClient& api, const vertex::Context& run);
  Status WriteSeries(client::ExperimentClient& api, const client::ExperimentClient::Series& series,
                     const std::string& place);

  Context* context_;
  client::Connection* connection_;
  std::string path_;
  std::string live_job_;
  // One of these is set, unless there is nothing to refresh.
  Strings job_folders_;
  std::optional<vertex::Context> experiment_;

  struct Written {
    std::string version;
    std::string file;
  };
  // By the name of the series.
  std::map<std::string, Written> written_;
};

}  // namespace shunter::cli
