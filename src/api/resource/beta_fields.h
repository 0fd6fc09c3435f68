#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>
#include <google/protobuf/type.pb.h>

#include <string>

// The fields that Vertex's v1beta1 has and v1 lacks, in the messages that are served. The two
// versions agree on every other number, so v1's messages carry these as unknown fields.
namespace shunter::resource {

inline constexpr int kConvexStopConfigNumber = 8;

// Adds such fields to the description of a v1 message, which is empty for a message of v1beta1
// alone. Says whether there were any.
bool AddBetaFields(google::protobuf::Type& type);

// Whether a message that came over gRPC has v1beta1's field of that number.
bool HasBetaField(const google::protobuf::Message& message, int number);

// In camelCase. A field that v1beta1 lacks too is named by its number.
std::string NameOfUnknownField(const google::protobuf::Descriptor* type, int number);

}  // namespace shunter::resource
