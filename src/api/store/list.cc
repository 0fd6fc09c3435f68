#include "api/store/list.h"

#include <google/protobuf/util/field_mask_util.h>

#include "api/resource/fields.h"
#include "api/resource/filter.h"
#include "api/resource/names.h"
#include "api/resource/order.h"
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

// A token is a seal, which ties it to one list, and a cursor.
StatusOr<std::string_view> CursorIn(std::string_view token, std::string_view seal, bool ordered) {
  if (token.empty()) return token;
  if (ConsumePrefix(token, seal) && (ordered ? !token.empty() : ParseInt(token) >= 1)) return token;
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
      const Status whole = rules_.assemble(snapshot, resource);
      if (absl::IsNotFound(whole)) return true;
      status_ = whole;
    }
    if (!rules_.matches(resource)) return status_.ok();
    if (rules_.assemble && rules_.when == Assembly::kAfterFilter)
      status_ = rules_.assemble(snapshot, resource);
    if (rules_.mask.paths_size() > 0) pb::util::FieldMaskUtil::TrimMessage(rules_.mask, &resource);
    bytes_ += resource.ByteSizeLong();
    const pb::FieldDescriptor* items = response_->GetDescriptor()->field(0);
    const int count = response_->GetReflection()->FieldSize(*response_, items);
    is_full_ = count == rules_.size || (count > 0 && bytes_ > kLargestPageBytes);
    if (!is_full_) response_->GetReflection()->AddMessage(response_, items)->CopyFrom(resource);
    return !is_full_ && status_.ok();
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

}  // namespace

StatusOr<Range> RangeIn(std::string_view parent, std::string_view kind) {
  if (parent == resource::kEverywhere)
    return Range{.collection = Format("projects/*/{}", kind), .is_pattern = true};
  ASSIGN_OR_RETURN(const resource::Name place, resource::ParseParent(parent));
  return Range{.collection = Format("{}/{}", place.Parent(), kind)};
}

Status List(Store& store, Range range, const pb::Message& request, pb::Message& response,
            const Assembler& assemble, Assembly when, const LinkTerms& links) {
  const Query query = QueryOf(request);
  if (query.page_size < 0) return InvalidArgument("pageSize is negative.");
  const int page_size =
      query.page_size == 0 ? kDefaultPageSize : std::min(query.page_size, kLargestPageSize);

  const pb::Reflection* reflection = response.GetReflection();
  const pb::FieldDescriptor* items = response.GetDescriptor()->field(0);
  ASSIGN_OR_RETURN(resource::FilterNode filter, resource::ParseFilter(query.filter));
  const std::optional<resource::FilterNode> link = TakeRequiredLink(filter, links);
  ASSIGN_OR_RETURN(const auto matches,
                   resource::CompileFilter(filter, items->message_type(), links.test));
  ASSIGN_OR_RETURN(const auto sort_key,
                   resource::CompileOrder(query.order_by, items->message_type()));
  // Linked resources are not read in the order of their positions, so they are sorted too.
  const bool is_sorted = link || sort_key;
  ASSIGN_OR_RETURN(const auto mask,
                   resource::CheckedReadMask(items->message_type(), query.read_mask));

  const std::string seal =
      Sha256(Format("{} {}{}", range.collection, query.filter, query.order_by)).substr(0, 8);
  ASSIGN_OR_RETURN(const std::string_view cursor, CursorIn(query.page_token, seal, is_sorted));
  // Without an order the cursor is a position, so pages hold steady while resources come and go.
  if (!is_sorted && !cursor.empty()) range.from = ParseInt(cursor).value_or(1) - 1;

  const std::unique_ptr<pb::Message> candidate(
      reflection->GetMessageFactory()->GetPrototype(items->message_type())->New());
  PageFiller page(
      {.size = page_size, .matches = matches, .mask = mask, .assemble = assemble, .when = when},
      &response);
  return store.Read([&](const Snapshot& snapshot) {
    OrderedScan ordered(&snapshot, range, sort_key);
    if (link) ordered.LimitTo([&] { return links.names(snapshot, *link); });
    int64_t last_position = 0;
    const auto visit = [&](int64_t position) {
      last_position = position;
      return page.Offer(snapshot, *candidate);
    };
    RETURN_IF_ERROR(is_sorted ? ordered.Run(cursor, *candidate, [&] { return visit(0); })
                              : snapshot.ScanFor(filter, range, *candidate, visit));
    if (page.IsFull()) {
      reflection->SetString(
          &response, response.GetDescriptor()->FindFieldByName("next_page_token"),
          seal + (is_sorted ? ordered.Cursor() : std::to_string(last_position + 1)));
    }
    return page.Result();
  });
}

}  // namespace shunter::store
