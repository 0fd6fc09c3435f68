#pragma once

#include <google/protobuf/message.h>

#include <string_view>

#include "base/status.h"
#include "store/store.h"

namespace shunter::store {

// The resources of one kind under `parent`, which may be resource::kEverywhere.
StatusOr<Range> RangeIn(std::string_view parent, std::string_view kind);

// Adds to a resource the parts of it that are stored apart.
using Assembler = std::function<Status(const Snapshot&, google::protobuf::Message&)>;

// Answers any standard List request. It reads `filter`, `page_size`, `page_token` and `read_mask`
// from `request`, where it has them, and fills the response's first field and its
// `next_page_token`.
Status List(Store& store, Range range, const google::protobuf::Message& request,
            google::protobuf::Message& response, const Assembler& assemble = nullptr);

}  // namespace shunter::store
