#pragma once

#include "api/spec/diagnostic.h"
#include "api/spec/job_shape.h"
#include "api/spec/machine_table.h"

namespace shunter::spec {

// How the warning begins that ends the log of a job that has not used its reducers.
inline constexpr std::string_view kAboutReducers = "The job's reducers";

// `site` is that of workerPoolSpecs.
void CheckReducers(const vertex::CustomJobSpec& spec, const MachineTable& machines,
                   const Site& site);

}  // namespace shunter::spec
