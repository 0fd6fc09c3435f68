#pragma once

#include <string>

#include "api/spec/job_file.h"
#include "client/backoff.h"
#include "client/connection.h"

// How a checked job of any kind is sent to a target.
namespace shunter::client {

struct CreateRequest {
  std::string path;
  Json body;
};

// `parent` is a location. A job that has a name is copied beside its original. Google has retired
// ML Engine, so there a legacy job is sent as the Vertex job that it became.
CreateRequest RequestFor(const spec::JobDraft& draft, const std::string& parent, bool for_google);

struct Submitted {
  // The job that does the work.
  spec::AnyJob job;
  // The resource name of the pipeline or the legacy job that it stands behind, if any.
  std::string owner;
};

StatusOr<Submitted> Submit(Connection& connection, CreateRequest request, const Notifier& notify);

// A pipeline goes on for a while after its job. Returns it once it has ended.
StatusOr<Json> AwaitPipeline(Connection& connection, const std::string& name);

}  // namespace shunter::client
