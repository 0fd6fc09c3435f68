#pragma once

#include <google/protobuf/message.h>

#include <string_view>

#include "api/resource/fields.h"
#include "base/status.h"

// What both gateways do to every message, so that whatever one client stores, any other can read
// over either transport and in either version of the API.
namespace shunter::rpc {

// Of a gRPC method's name, or of a REST path.
resource::ApiVersion VersionOf(std::string_view method_or_path);

// Refuses times, durations and depths that JSON cannot hold, and restates v1beta1's
// convexStopConfig as the field that replaced it. A batch that can succeed in part is left to its
// method, which must check each item, so that a bad one does not cost the others.
Status AdmitRequest(google::protobuf::Message& request);

// Turns NaN and the infinities in a Struct into the strings that JSON has for them, since the SDK
// reads a Struct through JSON on gRPC too. For v1beta1 it renames the types that an operation
// holds.
void PrepareResponse(google::protobuf::Message& response, resource::ApiVersion version);

}  // namespace shunter::rpc
