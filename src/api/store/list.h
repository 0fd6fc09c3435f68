#pragma once

#include <google/protobuf/message.h>

#include <string_view>

#include "api/resource/filter.h"
#include "api/store/store.h"
#include "base/status.h"

namespace shunter::store {

// The resources of one kind under `parent`, which may be resource::kEverywhere.
StatusOr<Range> RangeIn(std::string_view parent, std::string_view kind);

// Adds to a resource the parts of it that are stored apart.
using Assembler = std::function<Status(const Snapshot&, google::protobuf::Message&)>;

// Before the filter, the parts can be filtered on, and NOT_FOUND leaves the resource out.
enum class Assembly : uint8_t { kAfterFilter, kBeforeFilter };

// Terms that test how a resource is linked to another, and not its fields.
struct LinkTerms {
  std::function<bool(const resource::FilterNode&)> is_link;
  // The names of all that match such a term. A list that requires the term reads only those.
  std::function<StatusOr<Strings>(const Snapshot&, const resource::FilterNode&)> names;
  // For such a term anywhere else in a filter.
  resource::SpecialTerms test;
};

// Answers any standard List request. It reads `filter`, `order_by`, `page_size`, `page_token` and
// `read_mask` from `request`, where it has them, and fills the response's first field and its
// `next_page_token`.
Status List(Store& store, Range range, const google::protobuf::Message& request,
            google::protobuf::Message& response, const Assembler& assemble = nullptr,
            Assembly when = Assembly::kAfterFilter, const LinkTerms& links = {});

// The same for the resources of one kind under the request's `parent`.
template <typename Response>
StatusOr<Response> ListIn(Store& store, std::string_view kind, const auto& request) {
  ASSIGN_OR_RETURN(const Range range, RangeIn(request.parent(), kind));
  Response response;
  RETURN_IF_ERROR(List(store, range, request, response));
  return response;
}

}  // namespace shunter::store
