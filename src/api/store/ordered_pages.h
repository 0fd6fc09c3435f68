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

// Goes through a range in the order of an `orderBy`, or through a part of it, over several
// requests.
//
// The order is worked out for the first page and kept in memory for the others. So each resource
// comes once even if an update changes the field that it is sorted by, and no page sorts again. A
// cursor also holds its resource's sort key, by which it goes on if the order has been forgotten.
class OrderedScan {
 public:
  // Gives the positions of all the resources that may be wanted, or nothing if any may be.
  using Narrower = std::function<StatusOr<std::optional<std::vector<int64_t>>>()>;

  // With no `sort_key`, the order is that of the range.
  OrderedScan(const Snapshot* snapshot, Range range, resource::SortKey sort_key, Narrower narrow)
      : snapshot_(snapshot),
        range_(std::move(range)),
        sort_key_(std::move(sort_key)),
        narrow_(std::move(narrow)) {}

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
  struct Sorted {
    std::vector<Entry> entries;
    size_t bytes = 0;
  };
  using Order = std::shared_ptr<const Sorted>;

 private:
  Status Sort(std::string_view first_key, google::protobuf::Message& resource);
  Status Resume(std::string_view cursor, google::protobuf::Message& resource);

  const Snapshot* snapshot_;
  Range range_;
  resource::SortKey sort_key_;
  Narrower narrow_;
  std::string order_id_;
  Order order_;
  size_t index_ = 0;
};

}  // namespace shunter::store
