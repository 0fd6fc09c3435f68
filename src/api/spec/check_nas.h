#pragma once

#include "api/spec/diagnostic.h"
#include "api/spec/nas_shape.h"

namespace shunter::spec {

// What a NAS job has beside its pools. One that resumes another may lack its space and its metric.
Diagnostics CheckNas(const vertex::NasJob& job);

}  // namespace shunter::spec
