#pragma once

#include <google/protobuf/message.h>

#include <optional>
#include <string_view>
#include <vector>

#include "api/resource/filter_syntax.h"
#include "api/store/connection.h"
#include "base/status.h"

// Finds jobs by display name, state, label and time of creation without reading them. The table
// `terms` has a row such as `labels.team=vision` for each, with the job's position.
namespace shunter::store {

// The prototype of the resources in `collection`, or null unless they are indexed.
const google::protobuf::Message* IndexedType(std::string_view collection);

// `before` and `after` are the stored bytes of the job at `position`, absent where there is no job.
Status UpdateIndex(Connection& connection, const google::protobuf::Message& type, int64_t position,
                   std::optional<std::string_view> before, std::optional<std::string_view> after);

// Indexes every job of a store that has no terms yet.
Status FillIndex(Connection& connection);

// Ascending positions, among which are all the jobs of `type` that match `filter`. Nothing if the
// index cannot tell.
StatusOr<std::optional<std::vector<int64_t>>> Candidates(Connection& connection,
                                                         const google::protobuf::Message& type,
                                                         const resource::FilterNode& filter);

}  // namespace shunter::store
