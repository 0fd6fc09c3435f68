#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace shunter::pipeline {

// A node of a parsed expression. A tree is at most 64 deep.
struct Term {
  enum class Kind : uint8_t {
    // `value`.
    kLiteral,
    // `name`: `inputs` in a condition, and such as `string_value` in a selector.
    kVariable,
    // inputs.parameter_values[`name`] and inputs.artifacts[`name`].
    kParameter,
    kArtifact,
    // operands[0][operands[1]], which `a.b` is too.
    kIndex,
    // [operands...]
    kList,
    // `name` is an operator or a function. A method's receiver is the first operand.
    kCall,
  };

  Kind kind = Kind::kLiteral;
  std::string name;
  Json value;
  std::vector<Term> operands;
  int depth = 1;
};

StatusOr<Term> ParseTerm(std::string_view text);

// Calls `visit` for `term` and for every term in it.
void VisitTerms(const Term& term, const auto& visit) {
  visit(term);
  for (const Term& operand : term.operands) VisitTerms(operand, visit);
}

}  // namespace shunter::pipeline
