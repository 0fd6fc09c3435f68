#include "api/spec/accelerator_presets.h"

#include <algorithm>

#include "api/resource/fields.h"

namespace shunter::spec {
namespace {

// "t4" for NVIDIA_TESLA_T4, and "tpu-v3" for TPU_V3.
std::string ShortName(std::string_view name) {
  ConsumePrefix(name, "NVIDIA_");
  ConsumePrefix(name, "TESLA_");
  return ToLower(ReplaceAll(name, "_", "-"));
}

// A whole short name wins, so a100 is not a100-80gb; then its beginning, so h100 is h100-80gb.
std::optional<vertex::AcceleratorType> TypeNamed(std::string_view name) {
  const std::string wanted = ShortName(ReplaceAll(ToUpper(name), "-", "_"));
  const Strings types = resource::ValueNames(vertex::AcceleratorType_descriptor());
  auto found = std::ranges::find(types, wanted, ShortName);
  if (found == types.end()) {
    found = std::ranges::find_if(types, [&](const std::string& type) {
      return type.starts_with("NVIDIA_") && ShortName(type).starts_with(wanted + "-");
    });
  }
  vertex::AcceleratorType type{};
  if (found == types.end() || !vertex::AcceleratorType_Parse(*found, &type)) return std::nullopt;
  return type;
}

}  // namespace

StatusOr<vertex::MachineSpec> ParseAccelerator(std::string_view text) {
  const auto [name, count_text] = Cut(text, ":");
  const std::optional<vertex::AcceleratorType> type = TypeNamed(name);
  const int64_t usual = type == vertex::TPU_V2 || type == vertex::TPU_V3 ? 8 : 1;
  const int64_t count = count_text.empty() ? usual : ParseInt(count_text).value_or(0);
  if (!type || count < 1 || count > INT32_MAX) {
    Strings names = resource::ValueNames(vertex::AcceleratorType_descriptor());
    if (!ToUpper(name).starts_with("NVIDIA"))
      std::ranges::transform(names, names.begin(), ShortName);
    return InvalidArgument(
        "--accelerator is {}; write TYPE:COUNT, as in t4:1, a100:4 or tpu-v3:8.{}", Quoted(text),
        type ? "" : resource::DidYouMean(name, names));
  }
  vertex::MachineSpec machine;
  machine.set_accelerator_type(*type);
  machine.set_accelerator_count(static_cast<int32_t>(count));
  return machine;
}

Status FitMachine(const MachineTable& table, bool for_preset, vertex::MachineSpec& machine) {
  const vertex::AcceleratorType type = machine.accelerator_type();
  const int count = machine.accelerator_count();
  const Machine* present = table.Find(machine.machine_type());
  if (present == nullptr) return OkStatus();
  constexpr int kCpusForEach = 4;
  const int cpus = std::max(present->cpus, kCpusForEach * std::min(count, 1024));
  const bool is_starved = for_preset && present->cpus > 0 && present->cpus < cpus;
  if (present->Takes(type, count) && !is_starved) return OkStatus();
  if (const Machine* other = table.Suggest(type, count, cpus)) {
    machine.set_machine_type(other->name);
    return OkStatus();
  }
  Strings counts;
  for (const int other : {1, 2, 4, 8, 16, 32}) {
    if (table.Suggest(type, other, 0) != nullptr) counts.push_back(std::to_string(other));
  }
  return InvalidArgument("No machine takes {} of {}. {}", count, vertex::AcceleratorType_Name(type),
                         counts.empty() ? "If you know of one, name it with --machine-type."
                                        : Format("Ask for {}.", JoinAlternatives(counts)));
}

}  // namespace shunter::spec
