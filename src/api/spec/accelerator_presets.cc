#include "api/spec/accelerator_presets.h"

#include <algorithm>
#include <array>
#include <bit>

#include "api/resource/fields.h"
#include "api/spec/process_group.h"
#include "base/gpu_names.h"

namespace shunter::spec {
namespace {

constexpr int kCpusForEachGpu = 4;
constexpr size_t kDigitsOfBareModel = 4;
constexpr std::string_view kAnyCard = "any";
constexpr std::string_view kDecimalDigits = "0123456789";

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

// There are too many cards to list, so any name with a number is taken for one, unless it looks
// like a misspelling of one of Vertex's. These real models look like that too.
bool IsOtherCard(const std::string& card, const Strings& vertex_names) {
  constexpr auto kSimilarModels = std::to_array<std::string_view>(
      {"a2",    "a10",   "a16",   "a30",   "a40",   "a100",  "a400", "a800", "a1000", "a2000",
       "a4000", "a4500", "a5000", "a5500", "a6000", "b100",  "b300", "gb10", "gb300", "gh200",
       "h20",   "h100",  "h200",  "h800",  "k20",   "k40",   "l2",   "l20",  "l40",   "m40",
       "mi100", "mi200", "p40",   "p400",  "p4000", "p1000", "t400", "t600", "t1000", "v100"});
  if (card.starts_with("rtx") || card.starts_with("titan")) return card != "rtx";
  const size_t number = card.find_first_of(kDecimalDigits);
  if (number == std::string::npos || card.starts_with("tpu")) return false;
  const std::string model = card.substr(0, card.find_first_not_of(kDecimalDigits, number));
  // 4090 is a card, but the 2 of "2gpus" or "-2" is not.
  if (number == 0) return model.size() == kDigitsOfBareModel;
  return std::ranges::count(kSimilarModels, model) > 0 || !Nearest(card, vertex_names);
}

}  // namespace

StatusOr<Accelerator> ParseAccelerator(std::string_view text) {
  const auto [name, count_text] = IsDigits(text) ? std::pair(kAnyCard, text) : Cut(text, ":");
  const Strings names = resource::ValueNames(vertex::AcceleratorType_descriptor());
  Strings short_names;
  std::ranges::transform(names, std::back_inserter(short_names), ShortName);
  const bool is_long_name = ToUpper(name).starts_with("NVIDIA_");

  Accelerator accelerator;
  if (const std::optional<vertex::AcceleratorType> type = TypeNamed(name)) {
    accelerator.type = *type;
  } else if (const std::string card = CardName(name); card == kAnyCard || card == "gpu") {
    accelerator.own_gpu = kAnyCard;
  } else if (IsOtherCard(card, short_names)) {
    accelerator.own_gpu = card;
  }
  const bool is_own = !accelerator.own_gpu.empty();
  const bool is_known = is_own || accelerator.type != vertex::ACCELERATOR_TYPE_UNSPECIFIED;
  const int64_t usual =
      accelerator.type == vertex::TPU_V2 || accelerator.type == vertex::TPU_V3 ? 8 : 1;
  const int64_t count = count_text.empty() ? usual : ParseInt(count_text).value_or(-1);
  if (text == "0") return Accelerator();
  if (!is_known || count < 1 || count > INT32_MAX) {
    return InvalidArgument(
        "--accelerator is {}; write COUNT or TYPE:COUNT, as in 2, rtx4090:2, t4:1 or tpu-v3:8.{}",
        Quoted(text),
        is_known ? "" : resource::DidYouMean(name, is_long_name ? names : short_names));
  }
  if (is_own && count > kMaxGpusOfReplica) {
    return InvalidArgument(
        "--accelerator asks for {} GPUs in each replica, and the limit is {}. To name a card, "
        "write "
        "TYPE:COUNT, as in rtx4090:1.",
        count, kMaxGpusOfReplica);
  }
  accelerator.count = static_cast<int>(count);
  return accelerator;
}

bool HasOwnGpus(const vertex::WorkerPoolSpec& pool) {
  return pool.machine_spec().accelerator_type() == vertex::ACCELERATOR_TYPE_UNSPECIFIED &&
         pool.machine_spec().accelerator_count() > 0 && !VariableOf(pool, kOwnGpuVariable).empty();
}

std::string AcceleratorNameOf(const vertex::WorkerPoolSpec& pool) {
  if (pool.machine_spec().accelerator_count() == 0) return "";
  if (!HasOwnGpus(pool))
    return vertex::AcceleratorType_Name(pool.machine_spec().accelerator_type());
  const std::string card = CardName(VariableOf(pool, kOwnGpuVariable));
  return card.empty() || card == kAnyCard ? std::string(kAnyGpu) : card;
}

std::string MachineForOwnGpus(int count) {
  constexpr unsigned kMostCpus = 64;
  const auto cpus = static_cast<unsigned>(kCpusForEachGpu * count);
  return Format("n1-standard-{}", std::min(std::bit_ceil(cpus), kMostCpus));
}

Status FitMachine(const MachineTable& table, bool for_preset, vertex::MachineSpec& machine) {
  const vertex::AcceleratorType type = machine.accelerator_type();
  const int count = machine.accelerator_count();
  const Machine* present = table.Find(machine.machine_type());
  if (present == nullptr) return OkStatus();
  const int cpus = std::max(present->cpus, kCpusForEachGpu * std::min(count, 1024));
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
