#pragma once

#include <map>
#include <string>
#include <vector>

#include "api/spec/any_job.h"
#include "base/clock.h"
#include "base/json.h"

namespace shunter::client {

inline constexpr std::string_view kPipelineJobs = "pipelineJobs";

// A node of a run's tree.
struct RunTask {
  enum class Kind : uint8_t { kWork, kImporter, kGroup, kLoop, kIteration };

  bool HasEnded() const;
  bool IsLeaf() const { return kind == Kind::kWork || kind == Kind::kImporter; }

  int64_t id = 0;
  int64_t parent = 0;
  Kind kind = Kind::kWork;
  std::string name;
  // Its name in the pipeline's file, and one that no other task of the run has.
  std::string key;
  std::string unique_name;
  // As the API has it, such as NOT_TRIGGERED. SKIPPED is a cache hit.
  std::string state;
  std::string error;
  // What the service has to say of how it runs.
  Strings notices;
  // An iteration's place, and the number of a loop's items.
  int64_t index = 0;
  int64_t item_count = 0;
  // 0 until then.
  Nanos start = 0;
  Nanos end = 0;
  // The jobs of its tries, oldest first.
  Strings jobs;
  // The values of its output parameters, and the URIs of its output artifacts.
  Json parameters;
  std::map<std::string, Strings> artifacts;
  std::vector<int64_t> children;
};

// What has been seen of a pipeline job.
struct PipelineRun {
  // Each of these takes news of a task, in shunter's form or in Vertex's, and returns its id if its
  // state or its tries have changed.
  std::optional<int64_t> TakeTask(const Json& task);
  std::vector<int64_t> TakeDetails(const Json& details);

  // The fields that it shares with a job.
  spec::AnyJob summary;
  std::map<int64_t, RunTask> tasks;
  // The tasks with no parent: as a rule one, which stands for the whole pipeline.
  std::vector<int64_t> roots;
  std::string cursor;

 private:
  bool Put(RunTask task);
};

bool IsPipelineRun(const spec::AnyJob& job);
// The name, state, times, labels and error of a PipelineJob, as a job's.
StatusOr<spec::AnyJob> SummaryOfRun(const Json& pipeline_job);

}  // namespace shunter::client
