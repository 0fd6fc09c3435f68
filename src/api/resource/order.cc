#include "api/resource/order.h"

#include "api/resource/fields.h"

namespace shunter::resource {
namespace {

using Field = pb::FieldDescriptor;

struct Key {
  const Field* field = nullptr;
  bool descending = false;
};

// No key is the start of another, so several can be joined, and each can be inverted.
std::string TextKey(std::string_view text) {
  return ReplaceAll(text, {"\0", 1}, {"\0\xff", 2}).append(2, '\0');
}

std::optional<std::string> ValueIn(const pb::Message& message, const Field* field) {
  const pb::Reflection* reflection = message.GetReflection();
  if (field->is_repeated()) return std::nullopt;
  if (field->message_type() == pb::Timestamp::descriptor()) {
    const auto& time = dynamic_cast<const pb::Timestamp&>(reflection->GetMessage(message, field));
    return NumberKey(FromTimestamp(time));
  }
  if (field->type() == Field::TYPE_STRING) return TextKey(reflection->GetString(message, field));
  const std::optional<int64_t> number = NumberIn(message, field);
  if (!number) return std::nullopt;
  return NumberKey(*number);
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

std::string NumberKey(int64_t number) {
  const uint64_t shifted = static_cast<uint64_t>(number) ^ (uint64_t{1} << 63U);
  std::string key;
  for (unsigned byte = 8; byte-- > 0;) key += static_cast<char>(shifted >> (8 * byte));
  return key;
}

StatusOr<SortKey> CompileOrder(std::string_view text, const pb::Descriptor* type) {
  if (Trim(text).empty()) return SortKey();
  std::vector<Key> keys;
  for (const std::string& clause : Split(text, ',')) {
    if (std::ssize(keys) == type->field_count()) return InvalidArgument("orderBy repeats a field.");
    ASSIGN_OR_RETURN(keys.emplace_back(), KeyOf(clause, type));
  }
  return [keys = std::move(keys)](const pb::Message& message) {
    std::string joined;
    for (const Key& key : keys) {
      for (const char byte : ValueIn(message, key.field).value_or(""))
        joined += key.descending ? static_cast<char>(~byte) : byte;
    }
    return joined;
  };
}

}  // namespace shunter::resource
