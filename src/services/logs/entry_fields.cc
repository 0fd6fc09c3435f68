#include "services/logs/entry_fields.h"

#include <algorithm>
#include <span>

#include "api/resource/fields.h"

namespace shunter::logs {
namespace {

namespace pb = google::protobuf;
using Keys = std::span<const std::string>;
using ValueTest = std::function<bool(const pb::Value&)>;
using TextMap = pb::Map<std::string, std::string>;

// Whether the test holds for any value that `keys` lead to. They lead through lists.
bool AnyAt(const pb::Struct& object, Keys keys, const ValueTest& test);

bool AnyAt(const pb::Value& value, Keys keys, const ValueTest& test) {
  if (keys.empty()) return test(value);
  return std::ranges::any_of(value.list_value().values(),
                             [&](const pb::Value& item) { return AnyAt(item, keys, test); }) ||
         AnyAt(value.struct_value(), keys, test);
}

bool AnyAt(const pb::Struct& object, Keys keys, const ValueTest& test) {
  if (keys.empty()) {
    return std::ranges::any_of(object.fields(), [&](const auto& one) { return test(one.second); });
  }
  const auto found = object.fields().find(keys.front());
  return found != object.fields().end() && AnyAt(found->second, keys.subspan(1), test);
}

bool AnyScalar(const pb::Value& value, bool enters_objects, const ScalarTest& test) {
  const auto inner = [&](const pb::Value& item) { return AnyScalar(item, enters_objects, test); };
  switch (value.kind_case()) {
    case pb::Value::kListValue:
      return std::ranges::any_of(value.list_value().values(), inner);
    case pb::Value::kStructValue:
      return enters_objects && AnyAt(value.struct_value(), {}, inner);
    case pb::Value::kStringValue:
      return test(std::string_view(value.string_value()));
    case pb::Value::kNumberValue:
      return test(value.number_value());
    case pb::Value::kBoolValue:
      return test(value.bool_value());
    default:
      return test(nullptr);
  }
}

// A protoPayload here is always a Struct.
bool AnyInPayload(const LogEntry& entry, bool is_json, Keys keys, const ValueTest& test) {
  if (is_json) return AnyAt(entry.json_payload(), keys, test);
  pb::Struct object;
  if (!entry.has_proto_payload() || !entry.proto_payload().UnpackTo(&object)) return false;
  (*object.mutable_fields())["@type"].set_string_value(entry.proto_payload().type_url());
  return AnyAt(object, keys, test);
}

EntryField PayloadField(bool is_json, const Strings& keys) {
  const auto finder = [&](bool enters_objects) {
    return [=](const LogEntry& entry, const ScalarTest& test) {
      return AnyInPayload(entry, is_json, keys, [&](const pb::Value& value) {
        return AnyScalar(value, enters_objects, test);
      });
    };
  };
  return {.any = finder(false), .any_within = finder(true), .is_present = [=](const auto& entry) {
            return AnyInPayload(entry, is_json, keys, [](const pb::Value&) { return true; });
          }};
}

// With no key it is all the labels, whose keys count as values, so that `labels:KEY` finds one.
EntryField LabelField(bool of_resource, const std::string& key) {
  const auto any = [=](const LogEntry& entry, const ScalarTest& test) {
    const TextMap& labels = of_resource ? entry.resource().labels() : entry.labels();
    return std::ranges::any_of(labels, [&](const auto& label) {
      if (key.empty() && test(std::string_view(label.first))) return true;
      return (key.empty() || label.first == key) && test(std::string_view(label.second));
    });
  };
  return {.any = any, .any_within = any, .is_present = [=](const LogEntry& entry) {
            return any(entry, [](const Scalar&) { return true; });
          }};
}

bool IsStructuredPayload(const pb::FieldDescriptor* field) {
  return field->name() == "json_payload" || field->name() == "proto_payload";
}

bool HoldsFor(const pb::Message& message, const pb::FieldDescriptor* field,
              const ScalarTest& test) {
  const pb::Reflection* reflection = message.GetReflection();
  if (field->type() == pb::FieldDescriptor::TYPE_STRING) {
    std::string scratch;
    return test(std::string_view(reflection->GetStringReference(message, field, &scratch)));
  }
  if (field->type() == pb::FieldDescriptor::TYPE_BOOL)
    return test(reflection->GetBool(message, field));
  if (!IsTime(field)) return test(resource::NumberIn(message, field).value_or(0));
  const pb::Message& time = reflection->GetMessage(message, field);
  const auto* moment = dynamic_cast<const pb::Timestamp*>(&time);
  return test(moment != nullptr ? resource::FromTimestamp(*moment)
                                : resource::FromDuration(dynamic_cast<const pb::Duration&>(time)));
}

bool AnyWithin(const pb::Message& message, const ScalarTest& test);

bool AnyWithin(const pb::Message& message, const pb::FieldDescriptor* field,
               const ScalarTest& test) {
  const pb::Reflection* reflection = message.GetReflection();
  // The only repeated fields are the labels, which the caller looks through.
  if (field->is_repeated() || IsTime(field)) return false;
  if (field->enum_type() != nullptr)
    return test(std::string_view(reflection->GetEnum(message, field)->name()));
  if (field->message_type() == nullptr) return HoldsFor(message, field, test);
  return AnyWithin(reflection->GetMessage(message, field), test);
}

bool AnyWithin(const pb::Message& message, const ScalarTest& test) {
  const auto in_labels = [&](const TextMap& labels) {
    return std::ranges::any_of(
        labels, [&](const auto& label) { return test(std::string_view(label.second)); });
  };
  if (const auto* where = dynamic_cast<const google::api::MonitoredResource*>(&message))
    return test(std::string_view(where->type())) || in_labels(where->labels());
  if (const auto* entry = dynamic_cast<const LogEntry*>(&message)) {
    const auto in_value = [&](const pb::Value& value) { return AnyScalar(value, true, test); };
    if (in_labels(entry->labels()) || AnyInPayload(*entry, entry->has_json_payload(), {}, in_value))
      return true;
  }
  std::vector<const pb::FieldDescriptor*> fields;
  message.GetReflection()->ListFields(message, &fields);
  return std::ranges::any_of(fields, [&](const pb::FieldDescriptor* field) {
    return !IsStructuredPayload(field) && AnyWithin(message, field, test);
  });
}

// `outer` is null for a field of the entry itself. LogEntry nests no deeper.
EntryField DeclaredField(const pb::FieldDescriptor* outer, const pb::FieldDescriptor* field) {
  const auto holder = [outer](const LogEntry& entry) -> const pb::Message& {
    return outer == nullptr ? entry : LogEntry::GetReflection()->GetMessage(entry, outer);
  };
  return {.declared = field,
          .any = [=](const auto& entry,
                     const auto& test) { return HoldsFor(holder(entry), field, test); },
          .any_within = [=](const auto& entry,
                            const auto& test) { return AnyWithin(holder(entry), field, test); },
          .is_present =
              [=](const auto& entry) {
                return holder(entry).GetReflection()->HasField(holder(entry), field);
              }};
}

// In any letter case, with or without underscores.
StatusOr<const pb::FieldDescriptor*> FieldNamed(const pb::Descriptor* type,
                                                const std::string& name) {
  const std::string wanted = ReplaceAll(ToLower(name), "_", "");
  for (int i = 0; i < type->field_count(); ++i) {
    if (ToLower(type->field(i)->json_name()) == wanted) return type->field(i);
  }
  return InvalidArgument("The filter names {}, which a {} does not have.{}", Quoted(name),
                         type->name(), resource::DidYouMean(name, resource::FieldNames(type)));
}

}  // namespace

bool IsTime(const pb::FieldDescriptor* field) {
  return field->message_type() == pb::Timestamp::descriptor() ||
         field->message_type() == pb::Duration::descriptor();
}

StatusOr<EntryField> FindEntryField(const Strings& path) {
  if (path.empty()) {
    return EntryField{.any_within = [](const LogEntry& entry, const ScalarTest& test) {
      return AnyWithin(entry, test);
    }};
  }
  const pb::FieldDescriptor* outer = nullptr;
  ASSIGN_OR_RETURN(const pb::FieldDescriptor* field, FieldNamed(LogEntry::descriptor(), path[0]));
  Strings rest(path.begin() + 1, path.end());
  if (IsStructuredPayload(field)) return PayloadField(field->name() == "json_payload", rest);
  if (!rest.empty() && field->message_type() != nullptr && !field->is_map() && !IsTime(field)) {
    outer = field;
    ASSIGN_OR_RETURN(field, FieldNamed(outer->message_type(), rest.front()));
    rest.erase(rest.begin());
  }
  if (field->is_map()) return LabelField(outer != nullptr, Join(rest, "."));
  if (rest.empty()) return DeclaredField(outer, field);
  return InvalidArgument("The filter names {}, but {} has no fields.", Quoted(Join(path, ".")),
                         field->json_name());
}

}  // namespace shunter::logs
