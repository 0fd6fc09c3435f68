#pragma once

#include <google/protobuf/struct.pb.h>

#include "api/pipeline/pipeline.h"
#include "api/spec/diagnostic.h"

namespace shunter::pipeline {

// Reads a PipelineSpec, whose place is `site`, and reports every mistake that can be found without
// running it. The result may be run only if there was no error.
Pipeline CheckPipeline(const Json& spec, const spec::Site& site);

// The same for a request's pipeline_spec. INVALID_ARGUMENT lists the first errors.
StatusOr<Pipeline> ReadPipeline(const google::protobuf::Struct& spec);

}  // namespace shunter::pipeline
