#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/job_client.h"
#include "client/pipeline_run.h"

namespace shunter::client {

// The pipeline jobs of one project and region. JobClient cancels and deletes them.
class PipelineClient {
 public:
  explicit PipelineClient(const JobClient& jobs)
      : connection_(&jobs.Api()), parent_(jobs.Parent()) {}

  // Where a PipelineJob is sent, with a new id that begins with its pipeline's name.
  static std::string PathForNewRun(const std::string& parent, const Json& pipeline_job);
  StatusOr<spec::AnyJob> Create(const std::string& path, const Json& pipeline_job);
  // Makes the experiment if there is none of that id.
  Status AddToExperiment(const std::string& name, const std::string& experiment);

  // As JobClient::Find(). Nothing if there is none.
  StatusOr<std::optional<spec::AnyJob>> Find(const std::string& reference);
  // In JSON and without their specs, newest first. The filter is one for jobs. A service that has
  // no pipelines, or a filter that cannot apply to them, gives none.
  StatusOr<std::vector<Json>> List(const std::string& filter, size_t limit);
  StatusOr<Json> Get(const std::string& name);
  // The PipelineJob that makes the same run again.
  StatusOr<Json> GetAsRequest(const spec::AnyJob& run);

  // Is given the ids of the tasks that have changed, after each answer.
  using OnNews = std::function<Status(const std::vector<int64_t>&)>;
  // Of `options`, it heeds `follow`, `give_up` and `on_notice`. Without `on_news`, tasks are not
  // kept.
  Status Watch(PipelineRun& run, const WatchOptions& options, const OnNews& on_news);
  // The run as it is now.
  StatusOr<PipelineRun> Read(const spec::AnyJob& summary);

 private:
  // Each says whether more news is waiting.
  StatusOr<bool> WatchOnce(PipelineRun& run, const WatchOptions& options, const OnNews& on_news);
  StatusOr<bool> PollOnce(PipelineRun& run, const WatchOptions& options, const OnNews& on_news);

  Connection* connection_;
  std::string parent_;
};

// A job of any kind or, if there is none, the summary of a pipeline job.
StatusOr<spec::AnyJob> FindJobOrRun(JobClient& jobs, const std::string& reference);

// As JobClient::List(), with the summaries of pipeline jobs among them.
StatusOr<std::vector<spec::AnyJob>> ListJobsAndRuns(JobClient& jobs, const std::string& filter,
                                                    size_t limit, bool with_parts);

}  // namespace shunter::client
