#include "api/pipeline/field.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cmath>

#include "api/pipeline/values.h"

namespace shunter::pipeline {
namespace {

// A message with more unknown fields than this is of another kind altogether.
constexpr int kMaxUnknownFields = 5;

std::string SnakeCase(std::string_view name) {
  std::string snake;
  for (const char c : name) {
    if (absl::ascii_isupper(c)) snake += '_';
    snake += absl::ascii_tolower(c);
  }
  return snake;
}

bool IsAmount(std::optional<double> number) {
  return number && std::isfinite(*number) && *number >= 0;
}

}  // namespace

bool Field::Is(bool fits, std::string_view kind) const {
  if (Given() && !fits) site_.Error("must be {}, but is {}.", kind, Shown(*value_));
  return Given() && fits;
}

const Field& Field::Allow(Names names) const {
  if (!Is(value_->is_object(), "a map")) return *this;
  int unknown = 0;
  for (const auto& entry : value_->items()) {
    const std::string& key = entry.key();
    if (std::ranges::count(names, key) > 0 || std::ranges::count(names, key, SnakeCase) > 0)
      continue;
    site_.Field(key).Error("is an unknown field. {}", Suggest(key, {names.begin(), names.end()}));
    if (++unknown == kMaxUnknownFields) break;
  }
  return *this;
}

std::string_view Field::OneOf(Names names) const {
  std::vector<std::string_view> given;
  std::ranges::copy_if(names, std::back_inserter(given),
                       [&](std::string_view name) { return (*this)[name].Given(); });
  if (given.size() == 1) return given[0];
  if (given.empty()) {
    site_.Error("needs {}.", JoinAlternatives({names.begin(), names.end()}));
  } else {
    site_.Error("has both {} and {}. Keep one of them.", given[0], given[1]);
  }
  return "";
}

Field Field::operator[](std::string_view name) const {
  const Json& value = JsonField(*value_, std::string(name));
  return {value.is_null() ? JsonField(*value_, SnakeCase(name)) : value, site_.Field(name)};
}

std::string Field::Text() const {
  if (value_->is_number() || value_->is_boolean()) {
    site_.Error("must be text, but is {}. Put it in quotes.", Shown(*value_));
    return "";
  }
  return Is(value_->is_string(), "text") ? value_->get<std::string>() : "";
}

std::string Field::RequiredText() const {
  if (!Given() || (value_->is_string() && Text().empty())) site_.Error("is required.");
  return Text();
}

Strings Field::Texts() const {
  Strings texts;
  for (const Field& item : Items()) texts.push_back(item.Text());
  return texts;
}

bool Field::Flag() const {
  return Is(value_->is_boolean(), "true or false") && value_->get<bool>();
}

double Field::Number() const {
  const std::optional<double> number = ParseDouble(ValueText(*value_));
  return Is(IsAmount(number), "a number, 0 or more") ? number.value_or(0) : 0;
}

int64_t Field::Count() const {
  const double count = ParseDouble(ValueText(*value_)).value_or(-1);
  const bool fits = count >= 0 && count <= INT32_MAX && count == std::floor(count);
  return Is(fits, "a whole number, 0 or more") ? static_cast<int64_t>(count) : 0;
}

double Field::Seconds() const {
  const std::string text = ValueText(*value_);
  const std::optional<double> seconds =
      text.ends_with('s') ? ParseDouble(text.substr(0, text.size() - 1)) : std::nullopt;
  return Is(IsAmount(seconds), "a number of seconds, such as 30s") ? seconds.value_or(0) : 0;
}

size_t Field::Choice(Names names) const {
  if (!Given()) return 0;
  if (value_->is_number_integer() && value_->get<uint64_t>() < names.size())
    return value_->get<size_t>();
  const std::string text = ValueText(*value_);
  const auto* found = std::ranges::find(names, text);
  if (found != names.end()) return found - names.begin();
  // The first value of an enum stands for none.
  site_.Error("cannot be {}. {}", Shown(*value_), Suggest(text, {names.begin() + 1, names.end()}));
  return 0;
}

Json Field::Struct() const { return Is(value_->is_object(), "a map") ? *value_ : Json::object(); }

std::vector<Field> Field::Items() const {
  std::vector<Field> items;
  if (!Is(value_->is_array(), "a list")) return items;
  for (const Json& item : *value_) items.emplace_back(item, site_.Item(items.size()));
  return items;
}

std::vector<std::pair<std::string, Field>> Field::Entries() const {
  // Each name is repeated in the place of everything below it.
  constexpr size_t kMaxNameBytes = 512;
  std::vector<std::pair<std::string, Field>> entries;
  if (!Is(value_->is_object(), "a map")) return entries;
  for (const auto& [key, value] : value_->items()) {
    if (key.empty() || key.size() > kMaxNameBytes) {
      site_.Error("has the name {}. A name has 1 to {} bytes.", Quoted(key), kMaxNameBytes);
    } else {
      entries.emplace_back(key, Field(value, site_.Field(key)));
    }
  }
  return entries;
}

}  // namespace shunter::pipeline
