#pragma once

#include "api/spec/any_job.h"
#include "api/spec/diagnostic.h"
#include "api/spec/machine_table.h"

namespace shunter::spec {

inline constexpr size_t kLongestDisplayName = 128;

// Everything that Vertex would refuse in a job, as errors. What it might refuse, and what is legal
// but probably not meant, are warnings. `spec_field` is the name under which its pools were given.
Diagnostics CheckJob(const AnyJob& job, const MachineTable& machines, std::string_view spec_field);
void CheckDisplayName(const std::string& name, const Site& site);
void CheckLabels(const google::protobuf::Map<std::string, std::string>& labels, const Site& site);

}  // namespace shunter::spec
