#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/json.h"

// A model is served by a custom job whose command is the model's server. The job has one more
// variable, which holds a Plan. The supervisor program then stands before that command
// (node/wrapped_command.h), and feeds the server from files or from an endpoint.
// Jobs outlive the service's version: only add fields.
namespace shunter::serving {

inline constexpr const char* kPlanVariable = "SHUNTER_SERVE";

enum class InputFormat : uint8_t { kJsonLines, kCsv, kTfRecord, kFileList };

// Vertex's instanceConfig.
struct InstanceShape {
  // "object", "array" or "".
  std::string type;
  std::string key_field;
  Strings included_fields;
  Strings excluded_fields;
  // Each instance is sent as {"data": INSTANCE}.
  bool wraps_in_data = false;
};

// All its files and folders are gs:// paths.
struct BatchPlan {
  // They may have wildcards. Empty if the job serves an endpoint.
  Strings inputs;
  InputFormat format = InputFormat::kJsonLines;
  InstanceShape shape;
  // JSON, or "".
  std::string parameters;
  int64_t batch_size = 1;
  std::string output_folder;
  // Holds the list of input files and each replica's Progress, until the service removes it.
  std::string work_folder;
};

struct Plan {
  // The agent replaces this on a machine with no /gcs.
  std::string buckets_folder = "/gcs/";
  int port = 8080;
  Nanos start_limit = 30 * kMinute;
  Nanos health_period = 10 * kSecond;
  Nanos health_limit = 10 * kSecond;
  int max_health_misses = 4;
  Nanos request_limit = 10 * kMinute;
  // A line for the log.
  std::string notice;
  BatchPlan batch;
};

// How far one replica of a batch has come. Its output files are whole up to these sizes.
struct Progress {
  // Of all replicas' rows together.
  int64_t rows_passed = 0;
  int64_t results_size = 0;
  int64_t errors_size = 0;
  int64_t succeeded = 0;
  int64_t failed = 0;
  Strings first_errors;
  bool is_done = false;
};

inline constexpr size_t kMaxReportedErrors = 20;
inline std::string ProgressFileName(int64_t rank) { return Format("progress-{}", rank); }

// The service cannot reach a replica on every executor. So an endpoint's replicas ask it for
// requests, by a POST of a Report to this path, which is answered with a Call.
inline constexpr std::string_view kCallsPath = "/shunter/v1/deployments:exchange";
// A replica reports at least this often.
inline constexpr Nanos kReportPeriod = 5 * kSecond;
inline constexpr size_t kLargestAnswer = size_t{32} << 20U;

// A request for the model's server, or its answer.
struct Call {
  // Empty for none.
  std::string id;
  int status = 0;
  StringMap headers;
  // In base64.
  std::string body;
};

struct Report {
  std::string replica;
  // It differs each time that the replica starts.
  std::string instance;
  // Reports can overtake each other, so each change of health has a greater number.
  int64_t change = 0;
  bool is_healthy = false;
  // The service then waits a while for a request to come.
  bool wants_call = false;
  Call answer;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(InstanceShape, type, key_field, included_fields,
                                                excluded_fields, wraps_in_data)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(BatchPlan, inputs, format, shape, parameters,
                                                batch_size, output_folder, work_folder)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Plan, buckets_folder, port, start_limit,
                                                health_period, health_limit, max_health_misses,
                                                request_limit, notice, batch)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Progress, rows_passed, results_size, errors_size,
                                                succeeded, failed, first_errors, is_done)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Call, id, status, headers, body)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Report, replica, instance, change, is_healthy,
                                                wants_call, answer)

}  // namespace shunter::serving
