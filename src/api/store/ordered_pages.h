#pragma once

#include <google/protobuf/message.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "api/resource/order.h"
#include "api/store/store.h"

namespace shunter::store {

// Goes through a range in the order of an `orderBy`, over several requests.
//
// The order is worked out for the first page and kept in memory for the others. So each resource
// comes once even if an update changes the field that it is sorted by, and no page sorts again. A
// cursor also holds its resource's sort key, by which it goes on if the order has been forgotten.
class OrderedScan {
 public:
  // With no `sort_key`, the order is that of the range.
  OrderedScan(const Snapshot* snapshot, Range range, resource::SortKey sort_key)
      : snapshot_(snapshot), range_(std::move(range)), sort_key_(std::move(sort_key)) {}

  // Makes it go through only those of the range that have these names.
  void LimitTo(std::function<StatusOr<Strings>()> names) { names_ = std::move(names); }

  // Loads each resource from `cursor` on, or from the first if that is empty, until `visit` returns
  // false.
  Status Run(std::string_view cursor, google::protobuf::Message& resource,
             const std::function<bool()>& visit);
  // Where a later scan starts with the resource that is being visited.
  std::string Cursor() const;

  struct Entry {
    std::string key;
    int64_t position = 0;
  };
  using Order = std::shared_ptr<const std::vector<Entry>>;

 private:
  Status Sort(std::string_view first_key, google::protobuf::Message& resource);
  Status Resume(std::string_view cursor, google::protobuf::Message& resource);

  const Snapshot* snapshot_;
  Range range_;
  resource::SortKey sort_key_;
  std::function<StatusOr<Strings>()> names_;
  std::string order_id_;
  Order order_;
  size_t index_ = 0;
};

}  // namespace shunter::store
