#pragma once

#include <string>

#include "base/json.h"
#include "net/http/message.h"
#include "services/console/curve_cache.h"
#include "services/console/parts.h"
#include "services/console/usage_cache.h"

// What the console's pages ask for. web/src/types.ts gives the shape of each answer. Times are in
// milliseconds since 1970, and `job` is a job's stored name or its id.
namespace shunter::console {

StatusOr<Json> DescribeJob(const Parts& parts, UsageCache& usage, const StringMap& query);

// A job file that runs a `job` again, or only its `trial`, which is an id or `best`. With `resume`
// it carries on in the same folder. The page submits it through the API, as any client does.
StatusOr<Json> DraftCopy(const Parts& parts, const rpc::Caller& caller, const StringMap& query);
// What `shunter check` says of the job file `text`, and the request that submits it.
Json CheckDraft(const Parts& parts, const Json& body);

StatusOr<Json> ShowQueue(const Parts& parts);
StatusOr<Json> ListMachines(const Parts& parts);
// Without their pipelines, which are large, and with their owners.
StatusOr<Json> ListSchedules(const Parts& parts, const StringMap& query);

// The two take `job`, `replica`, `trial`, `severity` and `search`. The first also takes a `cursor`
// or `fromEnd`, `backward` and `wait`; the second a `format`.
StatusOr<std::string> ReadLogPage(const Parts& parts, const Json& body);
StatusOr<http::Response> DownloadLog(const Parts& parts, const StringMap& query);

// Of a `job` or an `experiment`; by `runs`, `search`, `offset`, and `from` and `to` steps.
StatusOr<std::string> DrawCurves(const Parts& parts, const rpc::Caller& caller, CurveCache& cache,
                                 const StringMap& query);

StatusOr<Json> ListTrials(const Parts& parts, const StringMap& query);
// For one `metric`.
StatusOr<Json> WeighParameters(const Parts& parts, const StringMap& query);

StatusOr<Json> ListExperiments(const Parts& parts, const StringMap& query);
// By its `name`.
StatusOr<Json> DescribeExperiment(const Parts& parts, const StringMap& query);
// For the same: what takes longer to find of each run, which is its jobs and its series' last
// values.
StatusOr<Json> DescribeRuns(const Parts& parts, const StringMap& query);

}  // namespace shunter::console
