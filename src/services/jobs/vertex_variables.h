#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "api/spec/job_shape.h"
#include "proto/records.pb.h"
#include "services/jobs/roster.h"

namespace shunter::jobs {

// The variables that Vertex gives each member of the job's roster, in order. Hosts and ports in
// them are the executor's placeholders.
// They are made one replica at a time, since in a large job each has a long list of all the others.
std::function<StringMap(size_t)> VertexVariables(const vertex::CustomJob& job, const JobRun& run);

// The name that Vertex would give a replica's host.
std::string HostnameOf(const vertex::CustomJob& job, const Member& member);

// Replaces `$(NAME)` by its value, leaves an unknown name as it is, and turns `$$(NAME)` into
// `$(NAME)`. No other `$` is touched.
std::string ExpandReferences(std::string_view text, const StringMap& variables);
// What that turns back into `text`, whatever the variables.
std::string EscapeReferences(std::string_view text);

}  // namespace shunter::jobs
