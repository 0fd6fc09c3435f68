#pragma once

#include <google/protobuf/field_mask.pb.h>

#include "api/spec/job_shape.h"
#include "base/status.h"
#include "google/cloud/aiplatform/v1/schedule.pb.h"

// The fields of a schedule that its user sets.
namespace shunter::schedules {

// Copies those that `mask` names, or with no mask all that `given` has. The service's own fields
// are ignored, so a schedule that was read back can be sent again.
Status TakeSettings(const vertex::Schedule& given, const google::protobuf::FieldMask& mask,
                    vertex::Schedule& schedule);

// All but the pipeline job, which is the pipeline service's to check.
Status CheckSettings(const vertex::Schedule& schedule);

}  // namespace shunter::schedules
