#pragma once

#include <google/protobuf/message.h>

#include <string_view>

#include "base/status.h"
#include "store/store.h"

namespace shunter::store {

// Answers any standard List request, newest first. It reads `filter`, `page_size`, `page_token` and
// `read_mask` from `request`, where it has them, and fills the response's first field and its
// `next_page_token`.
Status List(Store& store, std::string_view collection, const google::protobuf::Message& request,
            google::protobuf::Message& response);

}  // namespace shunter::store
