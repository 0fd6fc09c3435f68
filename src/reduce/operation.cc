#include "reduce/operation.h"

#include <array>
#include <string_view>

#include "base/text.h"

namespace shunter::reduce {
namespace {

struct TypeFacts {
  std::string_view name;
  size_t size;
};

constexpr std::array<TypeFacts, kTypes> kTypeFacts = {{{.name = "float32", .size = 4},
                                                       {.name = "float64", .size = 8},
                                                       {.name = "float16", .size = 2},
                                                       {.name = "bfloat16", .size = 2},
                                                       {.name = "int32", .size = 4},
                                                       {.name = "int64", .size = 8},
                                                       {.name = "int8", .size = 1},
                                                       {.name = "uint8", .size = 1}}};
constexpr std::array<std::string_view, kOperators> kOperatorNames = {"sum", "average", "product",
                                                                     "minimum", "maximum"};

const TypeFacts& FactsOf(Type type) { return kTypeFacts.at(static_cast<size_t>(type)); }

}  // namespace

size_t SizeOf(Type type) { return FactsOf(type).size; }

bool Signature::IsValid() const {
  return static_cast<int>(type) < kTypes && static_cast<int>(wire_type) < kTypes &&
         static_cast<int>(op) < kOperators && collective <= Collective::kAllgather && divisor > 0;
}

std::string Describe(const Signature& signature) {
  if (!signature.IsValid()) return "an unknown operation";
  if (signature.count == 0) return Format("a barrier or an empty {}", FactsOf(signature.type).name);
  const std::string elements = Format("{} {}", signature.count, FactsOf(signature.type).name);
  if (signature.collective == Collective::kAllgather) return "the all-gather of " + elements;
  return Format("the {}{} of {}",
                signature.collective == Collective::kReduceScatter ? "scattered " : "",
                kOperatorNames.at(static_cast<size_t>(signature.op)), elements);
}

}  // namespace shunter::reduce
