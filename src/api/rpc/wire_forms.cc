#include "api/rpc/wire_forms.h"

#include <google/protobuf/any.pb.h>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/unknown_field_set.h>
#include <google/protobuf/util/time_util.h>

#include <set>

#include "api/resource/beta_fields.h"
#include "api/resource/json_values.h"
#include "base/mutex.h"
#include "google/cloud/aiplatform/v1/study.pb.h"

namespace shunter::rpc {
namespace {

namespace pb = google::protobuf;
using google::cloud::aiplatform::v1::StudySpec;
using pb::util::TimeUtil;
using Fields = std::vector<const pb::FieldDescriptor*>;

constexpr int32_t kMaxNanos = 999'999'999;
// Protobuf cannot write JSON for much more, inside the messages of an answer.
constexpr int kDeepestValue = 25;

bool CanHold(const pb::Descriptor* type, const pb::Descriptor* wanted,
             std::set<const pb::Descriptor*>& seen) {
  if (type == wanted) return true;
  if (type == nullptr || !seen.insert(type).second) return false;
  for (int i = 0; i < type->field_count(); ++i) {
    if (CanHold(type->field(i)->message_type(), wanted, seen)) return true;
  }
  return false;
}

// The fields of `type` below which a `wanted` can lie. An answer may have a million points, and
// this keeps a search from entering them.
const Fields& FieldsLeadingTo(const pb::Descriptor* type, const pb::Descriptor* wanted) {
  static Mutex mutex;
  static std::map<std::pair<const pb::Descriptor*, const pb::Descriptor*>, Fields> known;
  const MutexLock lock(mutex);
  const auto [entry, is_new] = known.try_emplace({type, wanted});
  for (int i = 0; is_new && i < type->field_count(); ++i) {
    std::set<const pb::Descriptor*> seen;
    if (CanHold(type->field(i)->message_type(), wanted, seen))
      entry->second.push_back(type->field(i));
  }
  return entry->second;
}

// Calls `visit` with each outermost `Wanted` in `message`, and the field that holds it.
template <typename Wanted, typename Visitor>
void ForEach(pb::Message& message, const Visitor& visit,
             const pb::FieldDescriptor* holder = nullptr) {
  if (message.GetDescriptor() == Wanted::descriptor())
    return visit(static_cast<Wanted&>(message), holder);
  const pb::Reflection* reflection = message.GetReflection();
  for (const auto* field : FieldsLeadingTo(message.GetDescriptor(), Wanted::descriptor())) {
    if (field->is_repeated()) {
      for (int i = 0; i < reflection->FieldSize(message, field); ++i)
        ForEach<Wanted>(*reflection->MutableRepeatedMessage(&message, field, i), visit, field);
    } else if (reflection->HasField(message, field)) {
      ForEach<Wanted>(*reflection->MutableMessage(&message, field), visit, field);
    }
  }
}

bool IsValid(const pb::Timestamp& time) {
  return time.seconds() >= TimeUtil::kTimestampMinSeconds &&
         time.seconds() <= TimeUtil::kTimestampMaxSeconds && time.nanos() >= 0 &&
         time.nanos() <= kMaxNanos;
}

bool IsValid(const pb::Duration& length) {
  return length.seconds() >= TimeUtil::kDurationMinSeconds &&
         length.seconds() <= TimeUtil::kDurationMaxSeconds &&
         length.nanos() >= (length.seconds() > 0 ? 0 : -kMaxNanos) &&
         length.nanos() <= (length.seconds() < 0 ? 0 : kMaxNanos);
}

template <typename Time>
Status CheckTimes(pb::Message& request) {
  Status status;
  ForEach<Time>(request, [&](const Time& time, const pb::FieldDescriptor* field) {
    if (IsValid(time)) return;
    status = InvalidArgument("{} is not a valid {}: it has {} seconds and {} nanoseconds.",
                             field->json_name(), Time::descriptor()->name(), time.seconds(),
                             time.nanos());
  });
  return status;
}

int DepthOf(const pb::Value& value) {
  if (!value.has_struct_value() && !value.has_list_value()) return 0;
  int inner = 0;
  for (const auto& entry : value.struct_value().fields())
    inner = std::max(inner, DepthOf(entry.second));
  for (const pb::Value& item : value.list_value().values()) inner = std::max(inner, DepthOf(item));
  return inner + 1;
}

Status CheckDepth(pb::Message& request) {
  int depth = 0;
  ForEach<pb::Value>(request, [&](const pb::Value& value, const auto*) {
    depth = std::max(depth, DepthOf(value));
  });
  if (depth <= kDeepestValue) return OkStatus();
  return InvalidArgument(
      "A value is nested {} deep; the limit is {}. Store it as a string of JSON.", depth,
      kDeepestValue);
}

// The two messages have the same fields under the same numbers.
Status RestateConvexStop(StudySpec& spec) {
  pb::UnknownFieldSet& unknown = *StudySpec::GetReflection()->MutableUnknownFields(&spec);
  for (int i = 0; i < unknown.field_count(); ++i) {
    const pb::UnknownField& field = unknown.field(i);
    if (field.number() != resource::kConvexStopConfigNumber) continue;
    if (spec.automated_stopping_spec_case() != StudySpec::AUTOMATED_STOPPING_SPEC_NOT_SET)
      return InvalidArgument("The study has convexStopConfig and another stopping rule. Keep one.");
    if (field.type() != pb::UnknownField::TYPE_LENGTH_DELIMITED ||
        !spec.mutable_convex_automated_stopping_spec()->ParseFromString(field.length_delimited()))
      return InvalidArgument("convexStopConfig is not a valid ConvexStopConfig.");
  }
  unknown.DeleteByNumber(resource::kConvexStopConfigNumber);
  return OkStatus();
}

}  // namespace

resource::ApiVersion VersionOf(std::string_view method_or_path) {
  const bool is_beta = method_or_path.starts_with("/v1beta1/") ||
                       method_or_path.starts_with("/google.cloud.aiplatform.v1beta1.");
  return is_beta ? resource::ApiVersion::kV1Beta1 : resource::ApiVersion::kV1;
}

Status AdmitRequest(pb::Message& request) {
  if (request.GetDescriptor()->FindFieldByName("partial_success") != nullptr) return OkStatus();
  RETURN_IF_ERROR(CheckTimes<pb::Timestamp>(request));
  RETURN_IF_ERROR(CheckTimes<pb::Duration>(request));
  RETURN_IF_ERROR(CheckDepth(request));
  Status status;
  ForEach<StudySpec>(request,
                     [&](StudySpec& spec, const auto*) { status.Update(RestateConvexStop(spec)); });
  return status;
}

void PrepareResponse(pb::Message& response, resource::ApiVersion version) {
  ForEach<pb::Value>(response,
                     [](pb::Value& value, const auto*) { resource::MakeValidJson(value); });
  if (version == resource::ApiVersion::kV1) return;
  ForEach<pb::Any>(response, [](pb::Any& packed, const auto*) {
    packed.set_type_url(ReplaceAll(packed.type_url(), ".aiplatform.v1.", ".aiplatform.v1beta1."));
  });
}

}  // namespace shunter::rpc
