#pragma once

#include "api/spec/any_job.h"
#include "api/spec/diagnostic.h"
#include "api/spec/job_file.h"
#include "proto/ml_engine.pb.h"

namespace shunter::spec {

// The metric of a search that names none.
inline constexpr std::string_view kDefaultLegacyMetric = "training/hptuning/metric";

// The Vertex job that runs `legacy`, under ML Engine's rules. Mistakes that only a legacy job can
// have go to `diagnostics`; checking the result finds the rest, and `origins` says where they are.
AnyJob ConvertLegacy(const ml::Job& legacy, Diagnostics& diagnostics, Origins& origins);

// `name` with `_` for whatever a job's id cannot hold.
std::string AsLegacyJobId(std::string_view name);

// For checking a legacy search by Vertex's rules. ML Engine took spaces in a metric's name.
vertex::HyperparameterTuningJob WithVertexMetricIds(vertex::HyperparameterTuningJob job);

// The `resumePreviousJobId` of a legacy file, or "".
std::string PreviousJobIdOf(const JobDraft& draft);
// An error if it has one.
Status RefuseResumingOnVertex(const JobDraft& draft);

}  // namespace shunter::spec
