#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"

namespace shunter::pipeline {

struct Term;

// A condition or a selector, in the part of the Common Expression Language that pipelines use.
// Copies are cheap, and may be used from any thread.
class Expression {
 public:
  enum class Use : uint8_t { kCondition, kSelector };

  // INVALID_ARGUMENT says what is wrong, and at which character.
  static StatusOr<Expression> Parse(std::string_view text);

  const std::string& Text() const { return text_; }
  const Term& Root() const { return *root_; }
  // A name in it that means nothing in that use, if there is one.
  std::optional<std::string> UnknownVariable(Use use) const;

  // Evaluates a trigger policy's condition. `inputs` is that field of an executor input:
  // {"parameterValues": {NAME: VALUE}, "artifacts": {NAME: {"artifacts": [ARTIFACT]}}}.
  StatusOr<bool> Holds(const Json& inputs) const;
  // Evaluates a parameterExpressionSelector.
  StatusOr<Json> Select(const Json& value) const;

 private:
  Expression(std::string_view text, std::shared_ptr<const Term> root)
      : text_(text), root_(std::move(root)) {}

  std::string text_;
  std::shared_ptr<const Term> root_;
};

}  // namespace shunter::pipeline
