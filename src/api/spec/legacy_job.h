#pragma once

#include "api/spec/any_job.h"
#include "api/spec/diagnostic.h"
#include "proto/ml_engine.pb.h"

namespace shunter::spec {

// The Vertex job that runs `legacy`, under ML Engine's rules. Mistakes that only a legacy job can
// have go to `diagnostics`; checking the result finds the rest, and `origins` says where they are.
AnyJob ConvertLegacy(const ml::Job& legacy, Diagnostics& diagnostics, Origins& origins);

// `name` with `_` for whatever a job's id cannot hold.
std::string AsLegacyJobId(std::string_view name);

}  // namespace shunter::spec
