#include "api/store/list.h"

#include <google/protobuf/util/field_mask_util.h>

#include "api/resource/fields.h"
#include "api/resource/filter.h"
#include "api/resource/order.h"
#include "api/store/job_index.h"
#include "api/store/ordered_pages.h"
#include "base/crypto.h"

namespace shunter::store {
namespace {

namespace pb = google::protobuf;

constexpr int kDefaultPageSize = 100;
constexpr int kLargestPageSize = 1000;
// gRPC clients refuse a message over 4 MiB by default.
constexpr size_t kLargestPageBytes = size_t{3} << 20U;

struct Query {
  std::string filter;
  std::string order_by;
  std::string page_token;
  int page_size = 0;
  pb::FieldMask read_mask;
};

Query QueryOf(const pb::Message& request) {
  const pb::Reflection* reflection = request.GetReflection();
  const auto field = [&](const char* name) {
    return request.GetDescriptor()->FindFieldByName(name);
  };
  Query query{.page_token = reflection->GetString(request, field("page_token")),
              .page_size = reflection->GetInt32(request, field("page_size"))};
  if (const auto* filter = field("filter")) query.filter = reflection->GetString(request, filter);
  if (const auto* order = field("order_by")) query.order_by = reflection->GetString(request, order);
  if (const auto* mask = field("read_mask")) {
    query.read_mask.CopyFrom(reflection->GetMessage(request, mask));
  }
  return query;
}

// A token is a seal, which ties it to one list, and a cursor: a position, or an OrderedScan's.
StatusOr<std::string_view> CursorIn(std::string_view token, std::string_view seal) {
  if (token.empty() ||
      (ConsumePrefix(token, seal) && (Contains(token, ".") || ParseInt(token) >= 1)))
    return token;
  return InvalidArgument("The page token is not from a list with this parent and filter.");
}

// Takes a link term that every match must meet out of `filter`, if it has one.
std::optional<resource::FilterNode> TakeRequiredLink(resource::FilterNode& filter,
                                                     const LinkTerms& links) {
  using Kind = resource::FilterNode::Kind;
  if (filter.kind == Kind::kTerm && links.is_link && links.is_link(filter))
    return std::exchange(filter, {});
  if (filter.kind != Kind::kAll && (filter.kind != Kind::kAny || filter.children.size() != 1))
    return std::nullopt;
  for (resource::FilterNode& child : filter.children) {
    if (auto link = TakeRequiredLink(child, links)) return link;
  }
  return std::nullopt;
}

// Adds the resources that it is offered to a List response, until the page is full.
class PageFiller {
 public:
  struct Rules {
    int size;
    resource::Predicate matches;
    pb::FieldMask mask;
    Assembler assemble;
    Assembly when;
  };

  PageFiller(Rules rules, pb::Message* response) : rules_(std::move(rules)), response_(response) {}

  // Says whether it wants more. A resource that does not fit begins the next page.
  bool Offer(const Snapshot& snapshot, pb::Message& resource) {
    if (rules_.when == Assembly::kBeforeFilter) {
      const Status whole = rules_.assemble(snapshot, rules_.mask, resource);
      if (absl::IsNotFound(whole)) return true;
      status_ = whole;
    }
    if (!rules_.matches(resource)) return status_.ok();
    if (rules_.assemble && rules_.when == Assembly::kAfterFilter)
      status_ = rules_.assemble(snapshot, rules_.mask, resource);
    if (rules_.mask.paths_size() > 0) pb::util::FieldMaskUtil::TrimMessage(rules_.mask, &resource);
    bytes_ += resource.ByteSizeLong();
    const pb::FieldDescriptor* items = response_->GetDescriptor()->field(0);
    is_full_ = Count() == rules_.size || (Count() > 0 && bytes_ > kLargestPageBytes);
    if (!is_full_) response_->GetReflection()->AddMessage(response_, items)->CopyFrom(resource);
    return !is_full_ && status_.ok();
  }

  int Count() const {
    return response_->GetReflection()->FieldSize(*response_, response_->GetDescriptor()->field(0));
  }
  bool IsFull() const { return is_full_; }
  const Status& Result() const { return status_; }

 private:
  Rules rules_;
  pb::Message* response_;
  size_t bytes_ = 0;
  bool is_full_ = false;
  Status status_;
};

// One request's way through a snapshot.
struct Listing {
  // The positions of all that can match, where the links or the index tell.
  StatusOr<std::optional<std::vector<int64_t>>> Narrow() const {
    if (!link) {
      const pb::Message* type = IndexedType(range.collection);
      if (type == nullptr) return std::nullopt;
      return Candidates(*snapshot->Sql(), *type, filter);
    }
    ASSIGN_OR_RETURN(const Strings names, links->names(*snapshot, *link));
    std::vector<int64_t> positions;
    for (const std::string& name : names) {
      ASSIGN_OR_RETURN(positions.emplace_back(), snapshot->PositionOf(name));
    }
    return positions;
  }

  // These two fill the page, and return the cursor of the next.
  StatusOr<std::string> InOrder(std::string_view cursor, OrderedScan::Narrower narrow) const {
    OrderedScan scan(snapshot, range, sort_key, std::move(narrow));
    RETURN_IF_ERROR(
        scan.Run(cursor, *candidate, [&] { return page->Offer(*snapshot, *candidate); }));
    return page->IsFull() ? scan.Cursor() : "";
  }

  // The cursor is a position, so pages hold steady while resources come and go.
  StatusOr<std::string> ByPosition(std::string_view cursor) {
    // While a quarter of the jobs match, reading on fills a page sooner than the index would.
    constexpr int kReadFirst = 250;
    if (!cursor.empty()) range.from = ParseInt(cursor).value_or(1) - 1;
    int64_t last = 0;
    int read = 0;
    StatusOr<std::optional<std::vector<int64_t>>> rest = std::optional<std::vector<int64_t>>();
    RETURN_IF_ERROR(snapshot->Scan(range, *candidate, [&](int64_t position) {
      last = position;
      if (!page->Offer(*snapshot, *candidate)) return false;
      ++read;
      if (read % kReadFirst == 0 && 4 * page->Count() < read && !range.oldest_first)
        rest = Narrow();
      return rest.ok() && !*rest;
    }));
    ASSIGN_OR_RETURN(auto positions, std::move(rest));
    if (!positions) return std::to_string(last + 1);
    std::erase_if(*positions, [&](int64_t position) { return position >= last; });
    return InOrder("", [&] { return std::move(positions); });
  }

  const Snapshot* snapshot = nullptr;
  Range range;
  resource::FilterNode filter;
  std::optional<resource::FilterNode> link;
  const LinkTerms* links = nullptr;
  resource::SortKey sort_key;
  std::unique_ptr<pb::Message> candidate;
  PageFiller* page = nullptr;
};

}  // namespace

Range Everywhere(std::string_view kind, std::optional<int64_t> from) {
  return {.collection = Format("projects/*/{}", kind), .is_pattern = true, .from = from};
}

Status List(Store& store, Range range, const pb::Message& request, pb::Message& response,
            const Assembler& assemble, Assembly when, const LinkTerms& links) {
  const Query query = QueryOf(request);
  if (query.page_size < 0) return InvalidArgument("pageSize is negative.");
  const int page_size =
      query.page_size == 0 ? kDefaultPageSize : std::min(query.page_size, kLargestPageSize);

  const pb::Reflection* reflection = response.GetReflection();
  const pb::FieldDescriptor* items = response.GetDescriptor()->field(0);
  const pb::Descriptor* type = items->message_type();
  Listing listing{.range = std::move(range), .links = &links};
  listing.candidate.reset(reflection->GetMessageFactory()->GetPrototype(type)->New());
  ASSIGN_OR_RETURN(listing.filter, resource::ParseFilter(query.filter));
  listing.link = TakeRequiredLink(listing.filter, links);
  ASSIGN_OR_RETURN(const auto matches, resource::CompileFilter(listing.filter, type, links.test));
  ASSIGN_OR_RETURN(listing.sort_key, resource::CompileOrder(query.order_by, type));
  ASSIGN_OR_RETURN(const auto mask, resource::CheckedReadMask(type, query.read_mask));
  const std::string seal =
      Sha256(Format("{} {}{}", listing.range.collection, query.filter, query.order_by))
          .substr(0, 8);
  ASSIGN_OR_RETURN(const std::string_view cursor, CursorIn(query.page_token, seal));

  PageFiller page(
      {.size = page_size, .matches = matches, .mask = mask, .assemble = assemble, .when = when},
      &response);
  listing.page = &page;
  const bool in_order = listing.link || listing.sort_key || Contains(cursor, ".");
  ASSIGN_OR_RETURN(const std::string next, store.ReadFor([&](const Snapshot& snapshot) {
    listing.snapshot = &snapshot;
    return in_order ? listing.InOrder(cursor, [&] { return listing.Narrow(); })
                    : listing.ByPosition(cursor);
  }));
  if (page.IsFull())
    reflection->SetString(&response, response.GetDescriptor()->FindFieldByName("next_page_token"),
                          seal + next);
  return page.Result();
}

}  // namespace shunter::store
