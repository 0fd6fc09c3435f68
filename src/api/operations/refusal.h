#pragma once

#include <google/protobuf/message.h>

#include "api/spec/diagnostic.h"
#include "base/status.h"

namespace shunter::operations {

// OK, or the errors among `diagnostics` in the shape that Vertex gives them.
Status Refusal(const spec::Diagnostics& diagnostics);
// For a resource that a caller wants made, before it is checked.
Status CheckSize(const google::protobuf::Message& resource);

}  // namespace shunter::operations
