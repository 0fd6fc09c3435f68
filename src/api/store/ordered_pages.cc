#include "api/store/ordered_pages.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/recent_cache.h"

namespace shunter::store {
namespace {

// A page token must fit in a URL, so a longer key is left out of it.
constexpr size_t kMaxKeyBytes = 2048;

// Ids are random, so all stores of a process can share it. An order's cost is its bytes, but no
// less than a 256th of the budget.
constexpr size_t kCacheBytes = size_t{32} << 20U;
RecentCache<OrderedScan::Order>& Cache() {
  static RecentCache<OrderedScan::Order> cache(kCacheBytes);
  return cache;
}

}  // namespace

Status OrderedScan::Run(std::string_view cursor, google::protobuf::Message& resource,
                        const std::function<bool()>& visit) {
  RETURN_IF_ERROR(cursor.empty() ? Sort("", resource) : Resume(cursor, resource));
  for (; index_ < order_->entries.size(); ++index_) {
    ASSIGN_OR_RETURN(const bool exists,
                     snapshot_->LoadAt(range_, order_->entries[index_].position, resource));
    if (exists && !visit()) break;
  }
  return OkStatus();
}

std::string OrderedScan::Cursor() const {
  Cache().Put(order_id_, order_, std::max(order_->bytes, kCacheBytes / 256));
  return Format("{}.{}.{}", order_id_, index_, Base64UrlEncode(order_->entries[index_].key));
}

Status OrderedScan::Sort(std::string_view first_key, google::protobuf::Message& resource) {
  std::vector<Entry> entries;
  const auto add = [&](int64_t position) {
    // Equal resources come in the order of a list that has no `orderBy`.
    std::string key = (sort_key_ ? sort_key_(resource) : "") +
                      resource::NumberKey(range_.oldest_first ? position : -position);
    if (key >= first_key) entries.push_back({.key = std::move(key), .position = position});
    return true;
  };
  ASSIGN_OR_RETURN(const auto positions, narrow_());
  if (positions) {
    for (const int64_t position : *positions) {
      ASSIGN_OR_RETURN(const bool exists,
                       sort_key_ ? snapshot_->LoadAt(range_, position, resource) : true);
      if (exists) add(position);
    }
  } else {
    RETURN_IF_ERROR(snapshot_->Scan(range_, resource, add));
  }
  std::ranges::sort(entries, {}, &Entry::key);
  size_t bytes = 0;
  for (Entry& entry : entries) {
    if (entry.key.size() > kMaxKeyBytes) std::string().swap(entry.key);
    bytes += sizeof entry + entry.key.size();
  }
  order_id_ = RandomHex(8);
  order_ = std::make_shared<const Sorted>(Sorted{.entries = std::move(entries), .bytes = bytes});
  return OkStatus();
}

Status OrderedScan::Resume(std::string_view cursor, google::protobuf::Message& resource) {
  const auto [id, rest] = Cut(cursor, ".");
  const auto [index_text, key_text] = Cut(rest, ".");
  const int64_t index = ParseInt(index_text).value_or(-1);
  order_ = Cache().Find(id).value_or(nullptr);
  if (order_ && index >= 0 && index < std::ssize(order_->entries)) {
    order_id_ = id;
    index_ = index;
    return OkStatus();
  }
  const std::string key = Base64Decode(key_text).value_or("");
  if (key.empty()) return InvalidArgument("The page token has expired. List again from the start.");
  return Sort(key, resource);
}

}  // namespace shunter::store
