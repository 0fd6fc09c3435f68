#pragma once

#include <string_view>

#include "base/json.h"
#include "net/http/message.h"

// What clients may set on objects and buckets. A setting is kept only if it is true of a plain
// folder that jobs also write to. One that would not hold is INVALID_ARGUMENT, unless it is off.
namespace shunter::storage {

// The fields of an object resource that are kept. A null stays, to remove its field in a patch.
StatusOr<Json> WritableAttributes(const Json& resource);
// The same for a bucket.
StatusOr<Json> BucketAttributes(const Json& resource);

// Checks the settings that come as a request's parameters and headers, in either API.
Status CheckRequestSettings(const http::Request& request);
// The refusal of a setting, or of a part of the API, by its name in either API.
Status RefuseSetting(std::string_view name);
// Whether RefuseSetting() knows the reason for it.
bool IsRefusedSetting(std::string_view name);

}  // namespace shunter::storage
