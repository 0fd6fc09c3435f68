#include "api/pipeline/resources.h"

#include <cmath>
#include <optional>

namespace shunter::pipeline {
namespace {

constexpr double kMaxAccelerators = 1024;

std::optional<double> ParseAmount(std::string_view text) {
  const std::optional<double> amount = ParseDouble(text);
  return amount && std::isfinite(*amount) && *amount >= 0 ? amount : std::nullopt;
}

}  // namespace

StatusOr<double> ParseCpus(std::string_view text) {
  const bool milli = text.ends_with('m');
  if (const auto cpus = ParseAmount(text.substr(0, text.size() - (milli ? 1 : 0))))
    return milli ? *cpus / 1000 : *cpus;
  return InvalidArgument("is {}, which is no number of CPUs. Write it like 2, 0.5 or 500m.",
                         Quoted(text));
}

StatusOr<double> ParseMemory(std::string_view text) {
  constexpr std::string_view kUnits = "KMGTPE";
  std::string_view number = text;
  const bool binary = number.ends_with('i');
  if (binary) number.remove_suffix(1);
  const size_t unit = number.empty() ? std::string_view::npos : kUnits.find(ToUpper(number).back());
  // In Kubernetes, a small m is a thousandth of a byte, which nobody means.
  const bool has_unit = unit != std::string_view::npos && !number.ends_with('m');
  if (has_unit) number.remove_suffix(1);
  const std::optional<double> amount = ParseAmount(number);
  if (!amount || (binary && !has_unit))
    return InvalidArgument("is {}, which is no amount of memory. Write it like 16G or 512Mi.",
                           Quoted(text));
  return *amount * std::pow(binary ? 1024 : 1000, has_unit ? static_cast<double>(unit + 1) : 0);
}

StatusOr<int> ParseAcceleratorCount(std::string_view text) {
  const std::optional<double> count = ParseAmount(text);
  if (count && *count == std::floor(*count) && *count <= kMaxAccelerators)
    return static_cast<int>(*count);
  return InvalidArgument("is {}, which is no count of accelerators. Write it like 1 or 4.",
                         Quoted(text));
}

}  // namespace shunter::pipeline
