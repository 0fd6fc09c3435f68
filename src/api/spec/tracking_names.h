#pragma once

#include <string>

#include "api/spec/diagnostic.h"
#include "api/spec/job_shape.h"

// A job's tensorboard, experiment and experimentRun. Each is a resource name, as Vertex wants it,
// or the short name that people know it by.
namespace shunter::spec {

// Turns short names into the resource names that they have in `parent`, a location.
void ExpandTrackingNames(const std::string& parent, vertex::CustomJobSpec& spec);

// The run that a job gets if it names only an experiment.
std::string RunOfJob(const std::string& experiment, const std::string& job_id);

// Finds the names under which nothing could be recorded.
void CheckTrackingNames(const vertex::CustomJobSpec& spec, const Site& site);

}  // namespace shunter::spec
