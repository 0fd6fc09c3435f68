#include "store/list.h"

#include <google/protobuf/util/field_mask_util.h>

#include "base/crypto.h"
#include "resource/fields.h"
#include "resource/filter.h"
#include "resource/names.h"
#include "resource/order.h"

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

StatusOr<std::optional<int64_t>> PositionIn(std::string_view token, std::string_view seal,
                                            std::optional<int64_t> otherwise) {
  if (token.empty()) return otherwise;
  const int64_t next = ConsumePrefix(token, seal) ? ParseInt(token).value_or(0) : 0;
  if (next >= 1) return next - 1;
  return InvalidArgument("The page token is not from a list with this parent and filter.");
}

// As Snapshot::Scan, but a position is a place in the order.
Status ScanInOrder(const Snapshot& snapshot, Range range, const resource::Ordering& precedes,
                   pb::Message& resource, const std::function<bool(int64_t)>& visit) {
  const int64_t first = std::exchange(range.from, std::nullopt).value_or(0);
  std::vector<std::unique_ptr<pb::Message>> all;
  RETURN_IF_ERROR(snapshot.Scan(range, resource, [&](int64_t /*position*/) {
    all.emplace_back(resource.New())->CopyFrom(resource);
    return true;
  }));
  std::ranges::stable_sort(all, [&](const auto& a, const auto& b) { return precedes(*a, *b); });
  for (int64_t place = first; place < std::ssize(all); ++place) {
    resource.CopyFrom(*all[place]);
    if (!visit(place)) break;
  }
  return OkStatus();
}

}  // namespace

StatusOr<Range> RangeIn(std::string_view parent, std::string_view kind) {
  if (parent == resource::kEverywhere)
    return Range{.collection = Format("projects/*/{}", kind), .is_pattern = true};
  ASSIGN_OR_RETURN(const resource::Name place, resource::ParseParent(parent));
  return Range{.collection = Format("{}/{}", place.Parent(), kind)};
}

Status List(Store& store, Range range, const pb::Message& request, pb::Message& response,
            const Assembler& assemble, Assembly when, const resource::SpecialTerms& special) {
  const Query query = QueryOf(request);
  if (query.page_size < 0) return InvalidArgument("pageSize is negative.");
  const int page_size =
      query.page_size == 0 ? kDefaultPageSize : std::min(query.page_size, kLargestPageSize);

  const pb::Reflection* reflection = response.GetReflection();
  const pb::FieldDescriptor* items = response.GetDescriptor()->field(0);
  ASSIGN_OR_RETURN(const resource::FilterNode filter, resource::ParseFilter(query.filter));
  ASSIGN_OR_RETURN(const auto matches,
                   resource::CompileFilter(filter, items->message_type(), special));
  ASSIGN_OR_RETURN(const auto precedes,
                   resource::CompileOrder(query.order_by, items->message_type()));
  ASSIGN_OR_RETURN(const auto mask,
                   resource::CheckedReadMask(items->message_type(), query.read_mask));

  // A token is a position, so pages hold steady while resources come and go.
  const std::string seal =
      Sha256(Format("{} {}{}", range.collection, query.filter, query.order_by)).substr(0, 8);
  ASSIGN_OR_RETURN(range.from, PositionIn(query.page_token, seal, range.from));

  const std::unique_ptr<pb::Message> candidate(
      reflection->GetMessageFactory()->GetPrototype(items->message_type())->New());
  size_t bytes = 0;
  return store.Read([&](const Snapshot& snapshot) {
    Status assembled;
    const auto visit = [&](int64_t position) {
      if (when == Assembly::kBeforeFilter) {
        const Status whole = assemble(snapshot, *candidate);
        if (absl::IsNotFound(whole)) return true;
        assembled = whole;
      }
      if (!matches(*candidate)) return assembled.ok();
      if (assemble && when == Assembly::kAfterFilter) assembled = assemble(snapshot, *candidate);
      if (mask.paths_size() > 0) pb::util::FieldMaskUtil::TrimMessage(mask, candidate.get());
      bytes += candidate->ByteSizeLong();
      const int count = reflection->FieldSize(response, items);
      if (count == page_size || (count > 0 && bytes > kLargestPageBytes)) {
        reflection->SetString(&response,
                              response.GetDescriptor()->FindFieldByName("next_page_token"),
                              Format("{}{}", seal, position + 1));
        return false;
      }
      reflection->AddMessage(&response, items)->CopyFrom(*candidate);
      return assembled.ok();
    };
    RETURN_IF_ERROR(precedes ? ScanInOrder(snapshot, range, precedes, *candidate, visit)
                             : snapshot.ScanFor(filter, range, *candidate, visit));
    return assembled;
  });
}

}  // namespace shunter::store
