#pragma once

#include <google/protobuf/field_mask.pb.h>
#include <google/protobuf/message.h>

#include <string_view>

#include "api/resource/filter.h"
#include "api/store/store.h"
#include "base/status.h"

namespace shunter::store {

// The resources of one kind in every project and region.
Range Everywhere(std::string_view kind, std::optional<int64_t> from = std::nullopt);

// Adds the names of the resources of `range` that `is_live` accepts. One that cannot be read counts
// too, so that it is reported and tried again.
template <typename Resource>
Status FindLive(Store& store, const Range& range, const auto& is_live, Strings& names) {
  return store.Read([&](const Snapshot& snapshot) {
    ASSIGN_OR_RETURN(const auto entries, snapshot.Entries(range));
    for (const Snapshot::Entry& entry : entries) {
      const StatusOr<Resource> resource = snapshot.Get<Resource>(entry.name);
      if (!resource.ok() || is_live(*resource)) names.push_back(entry.name);
    }
    return OkStatus();
  });
}

// Adds to a resource the parts of it that are stored apart. It may leave out those that the read
// mask does.
using Assembler = std::function<Status(const Snapshot&, const google::protobuf::FieldMask&,
                                       google::protobuf::Message&)>;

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

}  // namespace shunter::store
