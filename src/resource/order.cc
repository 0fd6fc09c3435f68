#include "resource/order.h"

#include "resource/fields.h"

namespace shunter::resource {
namespace {

using Field = pb::FieldDescriptor;

struct Key {
  const Field* field = nullptr;
  bool descending = false;
};

// Of which one part is always empty.
std::optional<std::pair<int64_t, std::string>> ValueIn(const pb::Message& message,
                                                       const Field* field) {
  const pb::Reflection* reflection = message.GetReflection();
  if (field->is_repeated()) return std::nullopt;
  if (field->message_type() == pb::Timestamp::descriptor()) {
    const auto& time = dynamic_cast<const pb::Timestamp&>(reflection->GetMessage(message, field));
    return std::pair(FromTimestamp(time), "");
  }
  if (field->type() == Field::TYPE_STRING)
    return std::pair(0, reflection->GetString(message, field));
  const std::optional<int64_t> number = NumberIn(message, field);
  if (!number) return std::nullopt;
  return std::pair(*number, "");
}

StatusOr<Key> KeyOf(std::string_view clause, const pb::Descriptor* type) {
  const auto [name, rest] = Cut(Trim(clause), " ");
  const std::string direction = ToLower(Trim(rest));
  const Field* field = FindField(type, name);
  if (field == nullptr) {
    return InvalidArgument("orderBy names {}, which a {} does not have.{}", Quoted(name),
                           type->name(), DidYouMean(name, FieldNames(type)));
  }
  if (!ValueIn(*pb::MessageFactory::generated_factory()->GetPrototype(type), field))
    return InvalidArgument("A list cannot be ordered by {}.", field->json_name());
  if (!direction.empty() && direction != "asc" && direction != "desc")
    return InvalidArgument(R"(In orderBy, only "desc" may follow a field, not {}.)", Quoted(rest));
  return Key{.field = field, .descending = direction == "desc"};
}

}  // namespace

StatusOr<Ordering> CompileOrder(std::string_view text, const pb::Descriptor* type) {
  if (Trim(text).empty()) return Ordering();
  std::vector<Key> keys;
  for (const std::string& clause : Split(text, ',')) {
    if (std::ssize(keys) == type->field_count()) return InvalidArgument("orderBy repeats a field.");
    ASSIGN_OR_RETURN(keys.emplace_back(), KeyOf(clause, type));
  }
  return [keys = std::move(keys)](const pb::Message& a, const pb::Message& b) {
    for (const Key& key : keys) {
      const auto order = ValueIn(a, key.field) <=> ValueIn(b, key.field);
      if (std::is_neq(order)) return std::is_lt(order) != key.descending;
    }
    return false;
  };
}

}  // namespace shunter::resource
