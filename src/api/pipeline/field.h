#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/spec/diagnostic.h"
#include "base/json.h"

namespace shunter::pipeline {

// A part of a spec, and its place there. Each accessor reports a value of the wrong kind and gives
// an empty one instead, so that reading goes on. A field that is not given is empty too.
class Field {
 public:
  using Names = std::initializer_list<std::string_view>;

  // `value` must outlive this.
  Field(const Json& value, spec::Site site) : value_(&value), site_(std::move(site)) {}

  const Json& Value() const { return *value_; }
  const spec::Site& Site() const { return site_; }
  bool Given() const { return !value_->is_null(); }

  // Reports any field of this message that is not among `names`.
  const Field& Allow(Names names) const;
  // The one among `names` that is given. If it is not exactly one, an error and "".
  std::string_view OneOf(Names names) const;
  // `name` is in camelCase, and the spec may have it in snake_case.
  Field operator[](std::string_view name) const;

  std::string Text() const;
  // The same, and an error if it is empty.
  std::string RequiredText() const;
  Strings Texts() const;
  bool Flag() const;
  // These are never negative, and may be in quotes.
  double Number() const;
  int64_t Count() const;
  // A duration such as "1.5s".
  double Seconds() const;
  // The place among `names` of an enum's value, which may be given as that number.
  size_t Choice(Names names) const;
  Json Struct() const;
  std::vector<Field> Items() const;
  std::vector<std::pair<std::string, Field>> Entries() const;

 private:
  // Whether the value is given and `fits`. If it does not, an error.
  bool Is(bool fits, std::string_view kind) const;

  const Json* value_;
  spec::Site site_;
};

}  // namespace shunter::pipeline
