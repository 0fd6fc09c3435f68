#include "api/resource/fields.h"

#include <absl/strings/numbers.h>
#include <google/protobuf/type.pb.h>
#include <google/protobuf/util/field_mask_util.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver_util.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "api/resource/beta_fields.h"
#include "base/json_depth.h"
#include "base/mutex.h"

namespace shunter::resource {
namespace {

using Field = pb::FieldDescriptor;

// Also takes 3.0 and 1e3: people and programs write whole numbers so.
template <typename Integer>
StatusOr<Integer> WholeNumber(std::string_view text) {
  using Limits = std::numeric_limits<Integer>;
  constexpr double kExactlyHeld = 1ULL << 53U;
  std::optional<int64_t> value = ParseInt(Trim(text));
  if (double real = 0; !value && absl::SimpleAtod(std::string(text), &real) &&
                       real == std::trunc(real) && std::abs(real) < kExactlyHeld) {
    value = static_cast<int64_t>(real);
  }
  if (!value) return InvalidArgument("a whole number");
  if (!std::in_range<Integer>(*value)) {
    return InvalidArgument("a whole number from {} to {}", Limits::min(), Limits::max());
  }
  return static_cast<Integer>(*value);
}

template <typename Real>
StatusOr<Real> RealNumber(std::string_view text) {
  double value = 0;
  if (!absl::SimpleAtod(std::string(text), &value)) return InvalidArgument("a number");
  return static_cast<Real>(value);
}

StatusOr<bool> Truth(std::string_view text) {
  const std::string word = ToLower(Trim(text));
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return InvalidArgument("true or false");
}

// gcloud's flags write enums in lower case with hyphens, and people carry that into files.
StatusOr<int> EnumNumber(const pb::EnumDescriptor* type, std::string_view text) {
  const auto* value = type->FindValueByName(ReplaceAll(ToUpper(Trim(text)), "-", "_"));
  if (const StatusOr<int> number = WholeNumber<int>(text); value == nullptr && number.ok()) {
    value = type->FindValueByNumber(*number);
  }
  if (value != nullptr) return value->number();
  return InvalidArgument("one of {}", JoinAlternatives(ValueNames(type)));
}

template <typename Value>
using Setter = void (pb::Reflection::*)(pb::Message*, const Field*, Value) const;

template <typename Value>
Status Store(pb::Message& message, const Field* field, StatusOr<Value> value, Setter<Value> set,
             Setter<Value> add) {
  RETURN_IF_ERROR(value.status());
  (message.GetReflection()->*(field->is_repeated() ? add : set))(&message, field,
                                                                 *std::move(value));
  return OkStatus();
}

// Protobuf describes every nested type anew for each message that it turns into JSON or back, which
// for a job takes longer than all else. This keeps the descriptions, without Google's annotations.
class CachingResolver final : public pb::util::TypeResolver {
 public:
  explicit CachingResolver(ApiVersion version) : is_beta_(version == ApiVersion::kV1Beta1) {}

  pb::util::Status ResolveMessageType(const std::string& url, pb::Type* type) override {
    MutexLock lock(mutex_);
    if (!types_.contains(url)) {
      if (auto found = Describe(url, *type); !found.ok()) return found;
      for (pb::Field& field : *type->mutable_fields()) field.clear_options();
      types_[url] = *type;
    }
    const pb::Type& known = types_[url];
    lock.Unlock();
    *type = known;
    return {};
  }
  pb::util::Status ResolveEnumType(const std::string& url, pb::Enum* type) override {
    return plain_->ResolveEnumType(url, type);
  }

 private:
  pb::util::Status Describe(const std::string& url, pb::Type& type) const {
    if (!is_beta_) return plain_->ResolveMessageType(url, &type);
    const std::string stable = ReplaceAll(url, ".v1beta1.", ".v1.");
    const pb::util::Status found = plain_->ResolveMessageType(stable, &type);
    type.set_name(std::string(Cut(stable, "/").second));
    type.set_syntax(pb::SYNTAX_PROTO3);
    return AddBetaFields(type) ? pb::util::Status() : found;
  }

  const bool is_beta_;
  const std::unique_ptr<TypeResolver> plain_{pb::util::NewTypeResolverForDescriptorPool(
      "type.googleapis.com", pb::DescriptorPool::generated_pool())};
  Mutex mutex_;
  std::map<std::string, pb::Type> types_ ABSL_GUARDED_BY(mutex_);
};

CachingResolver* Resolver(ApiVersion version) {
  static CachingResolver stable(ApiVersion::kV1);
  static CachingResolver beta(ApiVersion::kV1Beta1);
  return version == ApiVersion::kV1 ? &stable : &beta;
}

std::string TypeUrlOf(const pb::Message& message) {
  return "type.googleapis.com/" + message.GetTypeName();
}

Nanos Saturated(int64_t seconds, int32_t nanos, int64_t most_seconds) {
  return std::clamp(seconds, -most_seconds, most_seconds) * kSecond + nanos;
}

}  // namespace

const pb::FieldDescriptor* FindField(const pb::Descriptor* type, std::string_view name) {
  for (int i = 0; i < type->field_count(); ++i) {
    const Field* field = type->field(i);
    if (field->name() == name || field->json_name() == name) return field;
  }
  return nullptr;
}

Strings FieldNames(const pb::Descriptor* type) {
  Strings names;
  for (int i = 0; i < type->field_count(); ++i) names.push_back(type->field(i)->json_name());
  return names;
}

Strings ValueNames(const pb::EnumDescriptor* type) {
  Strings names;
  for (int i = 0; i < type->value_count(); ++i) {
    if (!type->value(i)->name().ends_with("UNSPECIFIED")) names.push_back(type->value(i)->name());
  }
  return names;
}

std::string DidYouMean(std::string_view word, const Strings& candidates) {
  const std::optional<std::string> nearest = Nearest(word, candidates);
  return nearest ? Format(" Did you mean \"{}\"?", *nearest) : "";
}

Status SetFromText(pb::Message& message, const Field* field, std::string_view text) {
  using R = pb::Reflection;
  switch (field->cpp_type()) {
    case Field::CPPTYPE_INT32:
      return Store(message, field, WholeNumber<int32_t>(text), &R::SetInt32, &R::AddInt32);
    case Field::CPPTYPE_INT64:
      return Store(message, field, WholeNumber<int64_t>(text), &R::SetInt64, &R::AddInt64);
    case Field::CPPTYPE_UINT32:
      return Store(message, field, WholeNumber<uint32_t>(text), &R::SetUInt32, &R::AddUInt32);
    case Field::CPPTYPE_UINT64:
      return Store(message, field, WholeNumber<uint64_t>(text), &R::SetUInt64, &R::AddUInt64);
    case Field::CPPTYPE_DOUBLE:
      return Store(message, field, RealNumber<double>(text), &R::SetDouble, &R::AddDouble);
    case Field::CPPTYPE_FLOAT:
      return Store(message, field, RealNumber<float>(text), &R::SetFloat, &R::AddFloat);
    case Field::CPPTYPE_BOOL:
      return Store(message, field, Truth(text), &R::SetBool, &R::AddBool);
    case Field::CPPTYPE_ENUM:
      return Store(message, field, EnumNumber(field->enum_type(), text), &R::SetEnumValue,
                   &R::AddEnumValue);
    case Field::CPPTYPE_STRING:
      if (!IsUtf8(text)) return InvalidArgument("text in UTF-8");
      return Store<std::string>(message, field, std::string(text), &R::SetString, &R::AddString);
    default:
      return InvalidArgument("a map of fields");
  }
}

StatusOr<pb::FieldMask> CheckedReadMask(const pb::Descriptor* type, const pb::FieldMask& mask) {
  pb::FieldMask checked;
  for (const std::string& path : mask.paths()) {
    if (path == "*") return pb::FieldMask();
    Strings names;
    const pb::Descriptor* within = type;
    for (const std::string& name : Split(Trim(path), '.')) {
      const Field* field = within == nullptr ? nullptr : FindField(within, name);
      if (field == nullptr) {
        return InvalidArgument("The read mask names {}, which a {} does not have.{}", Quoted(path),
                               type->name(),
                               within == nullptr ? "" : DidYouMean(name, FieldNames(within)));
      }
      names.push_back(field->name());
      within = field->is_repeated() ? nullptr : field->message_type();
    }
    checked.add_paths(Join(names, "."));
  }
  return checked;
}

std::optional<int64_t> NumberIn(const pb::Message& message, const pb::FieldDescriptor* field) {
  const pb::Reflection* reflection = message.GetReflection();
  switch (field->cpp_type()) {
    case pb::FieldDescriptor::CPPTYPE_INT32:
      return reflection->GetInt32(message, field);
    case pb::FieldDescriptor::CPPTYPE_INT64:
      return reflection->GetInt64(message, field);
    case pb::FieldDescriptor::CPPTYPE_BOOL:
      return reflection->GetBool(message, field) ? 1 : 0;
    case pb::FieldDescriptor::CPPTYPE_ENUM:
      return reflection->GetEnumValue(message, field);
    default:
      return std::nullopt;
  }
}

pb::Timestamp ToTimestamp(Nanos time) {
  pb::Timestamp timestamp;
  // Before 1970 too, the nanoseconds count forwards.
  const bool borrows = time % kSecond < 0;
  timestamp.set_seconds((time / kSecond) - (borrows ? 1 : 0));
  timestamp.set_nanos(static_cast<int32_t>((time % kSecond) + (borrows ? kSecond : 0)));
  return timestamp;
}

Nanos FromTimestamp(const pb::Timestamp& time) {
  return Saturated(time.seconds(), time.nanos(), INT64_MAX / kSecond - 3);
}

pb::Duration ToDuration(Nanos length) {
  pb::Duration duration;
  duration.set_seconds(length / kSecond);
  duration.set_nanos(static_cast<int32_t>(length % kSecond));
  return duration;
}

Nanos FromDuration(const pb::Duration& length) {
  constexpr int64_t kCenturyInSeconds = 36500 * kDay / kSecond;
  return Saturated(length.seconds(), length.nanos(), kCenturyInSeconds);
}

std::string ToJson(const pb::Message& message, bool indented, ApiVersion version) {
  pb::util::JsonPrintOptions options;
  options.add_whitespace = indented;
  std::string json;
  const auto status = pb::util::BinaryToJsonString(Resolver(version), TypeUrlOf(message),
                                                   message.SerializeAsString(), &json, options);
  if (!status.ok()) LogIfError(Internal("Cannot write JSON: {}", status.ToString()));
  return json;
}

Status FromJson(std::string_view json, pb::Message& message, UnknownFields unknown_fields,
                ApiVersion version) {
  RETURN_IF_ERROR(CheckJsonDepth(json));
  pb::util::JsonParseOptions options;
  options.ignore_unknown_fields = unknown_fields == UnknownFields::kIgnore;
  std::string bytes;
  const auto status = pb::util::JsonToBinaryString(Resolver(version), TypeUrlOf(message),
                                                   {json.data(), json.size()}, &bytes, options);
  if (status.ok() && message.ParseFromString(bytes)) return OkStatus();
  return InvalidArgument(
      "Invalid JSON payload received. {}",
      status.ok() ? "It is nested too deep." : ToUtf8(status.message().ToString()));
}

}  // namespace shunter::resource
