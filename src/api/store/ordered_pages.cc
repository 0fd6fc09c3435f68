#include "api/store/ordered_pages.h"

#include <algorithm>
#include <list>

#include "api/store/entries.h"
#include "base/crypto.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/mutex.h"

namespace shunter::store {
namespace {

// A page token must fit in a URL, so a longer key is left out of it.
constexpr size_t kMaxKeyBytes = 2048;

// The orders that were last used, within a limit on memory. Thread-safe.
class OrderCache {
 public:
  OrderedScan::Order Find(std::string_view id) {
    const MutexLock lock(mutex_);
    const auto found = std::ranges::find(kept_, id, &Kept::id);
    return found == kept_.end() ? nullptr : found->order;
  }

  void Keep(const std::string& id, const OrderedScan::Order& order) {
    constexpr size_t kMaxOrders = 256;
    constexpr size_t kMaxBytes = size_t{32} << 20U;
    const MutexLock lock(mutex_);
    if (const auto found = std::ranges::find(kept_, id, &Kept::id); found != kept_.end())
      return kept_.splice(kept_.begin(), kept_, found);
    size_t bytes = 0;
    for (const OrderedScan::Entry& entry : *order) bytes += sizeof entry + entry.key.size();
    kept_.push_front({.id = id, .order = order, .bytes = bytes});
    bytes_ += bytes;
    while (kept_.size() > 1 && (kept_.size() > kMaxOrders || bytes_ > kMaxBytes)) {
      bytes_ -= kept_.back().bytes;
      kept_.pop_back();
    }
  }

 private:
  struct Kept {
    std::string id;
    OrderedScan::Order order;
    size_t bytes = 0;
  };

  Mutex mutex_;
  // The most recently used comes first.
  std::list<Kept> kept_ ABSL_GUARDED_BY(mutex_);
  size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

// Ids are random, so all stores of a process can share it.
OrderCache& Cache() {
  static OrderCache cache;
  return cache;
}

}  // namespace

Status OrderedScan::Run(std::string_view cursor, google::protobuf::Message& resource,
                        const std::function<bool()>& visit) {
  RETURN_IF_ERROR(cursor.empty() ? Sort("", resource) : Resume(cursor, resource));
  for (Range one = range_; index_ < order_->size(); ++index_) {
    one.from = (*order_)[index_].position;
    bool exists = false;
    RETURN_IF_ERROR(snapshot_->Scan(one, resource, [&](int64_t position) {
      exists = position == one.from;
      return false;
    }));
    if (exists && !visit()) break;
  }
  return OkStatus();
}

std::string OrderedScan::Cursor() const {
  Cache().Keep(order_id_, order_);
  return Format("{}.{}.{}", order_id_, index_, Base64UrlEncode((*order_)[index_].key));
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
  if (names_) {
    ASSIGN_OR_RETURN(const Strings names, names_());
    for (const std::string& name : names) {
      if (!MatchesWildcard(ParentOf(name), range_.collection)) continue;
      ASSIGN_OR_RETURN(const int64_t position, PositionOf(*snapshot_, name));
      if (sort_key_) RETURN_IF_ERROR(snapshot_->Load(name, resource));
      add(position);
    }
  } else {
    RETURN_IF_ERROR(snapshot_->Scan(range_, resource, add));
  }
  std::ranges::sort(entries, {}, &Entry::key);
  for (Entry& entry : entries) {
    if (entry.key.size() > kMaxKeyBytes) std::string().swap(entry.key);
  }
  order_id_ = RandomHex(8);
  order_ = std::make_shared<const std::vector<Entry>>(std::move(entries));
  return OkStatus();
}

Status OrderedScan::Resume(std::string_view cursor, google::protobuf::Message& resource) {
  const auto [id, rest] = Cut(cursor, ".");
  const auto [index_text, key_text] = Cut(rest, ".");
  const int64_t index = ParseInt(index_text).value_or(-1);
  order_ = Cache().Find(id);
  if (order_ && index >= 0 && index < std::ssize(*order_)) {
    order_id_ = id;
    index_ = index;
    return OkStatus();
  }
  const std::string key = Base64Decode(key_text).value_or("");
  if (key.empty()) return InvalidArgument("The page token has expired. List again from the start.");
  return Sort(key, resource);
}

}  // namespace shunter::store
