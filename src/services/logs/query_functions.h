#pragma once

#include <functional>
#include <memory>
#include <string>

#include "services/logs/entry_fields.h"
#include "services/logs/query_syntax.h"

namespace re2 {
class RE2;
}

// The functions of the query language.
namespace shunter::logs {

using EntryTest = std::function<bool(const LogEntry&)>;

// log_id(), sample(), source(), ip_in_net() or SEARCH(), which stand alone.
StatusOr<EntryTest> CompileCall(const Operand& call);
// What stands before an operator: a field, or CAST() or REGEXP_EXTRACT() of one.
StatusOr<EntryField> CompileOperand(const Operand& operand);

StatusOr<std::shared_ptr<const re2::RE2>> CompileExpression(const std::string& expression);
// Holds for a text in which the regular expression is found.
StatusOr<ScalarTest> FindsInText(const std::string& expression);

}  // namespace shunter::logs
