#include "reduce/client/settings.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/process.h"
#include "reduce/error.h"
#include "reduce/loop.h"
#include "reduce/serve.h"
#include "reduce/wire.h"

namespace shunter::reduce {
namespace {

// One core moves some 20 Gbit/s each way. The training needs the others.
int DefaultThreads() { return std::clamp(UsableCores() / 4, 1, 8); }

std::string Required(const char* variable, std::string_view argument) {
  std::string value(Trim(GetEnv(variable)));
  if (value.empty()) {
    throw Invalid("{} is not set. Set it, as Vertex and torchrun do, or pass the {}.", variable,
                  argument);
  }
  return value;
}

int64_t NumberFrom(std::optional<int64_t> given, const char* variable, std::string_view argument) {
  if (given) return *given;
  const std::string text = Required(variable, argument);
  const std::optional<int64_t> number = ParseInt(text);
  if (!number) throw Invalid("{} is {}. Give a whole number.", variable, Quoted(text));
  return *number;
}

// Longer than any job, and far from overflowing a deadline.
Nanos FromSeconds(double seconds) { return static_cast<Nanos>(std::min(seconds, 1e9) * kSecond); }

Nanos SecondsFrom(const char* variable, Nanos otherwise) {
  const std::string text(Trim(GetEnv(variable)));
  if (text.empty()) return otherwise;
  double seconds = 0;
  const char* end = text.data() + text.size();
  const bool usable = std::from_chars(text.data(), end, seconds).ptr == end && seconds >= 1;
  if (!usable)
    throw Invalid("{} is {}. Give a number of seconds, at least 1.", variable, Quoted(text));
  return FromSeconds(seconds);
}

std::vector<Endpoint> ParseReducers(std::string_view list) {
  std::vector<Endpoint> reducers;
  for (const std::string& piece : Split(list, ',')) {
    if (Trim(piece).empty()) continue;
    const Endpoint reducer = ParseEndpoint(Trim(piece), kReducersVariable);
    if (!reducer.IsComplete()) {
      throw Invalid("{} has {}. Give both the host and the port that the reducer listens on.",
                    kReducersVariable, Quoted(piece));
    }
    if (std::ranges::count(reducers, reducer) > 0)
      throw Invalid("{} has {} twice. List each reducer once.", kReducersVariable, reducer.Text());
    reducers.push_back(reducer);
    if (reducers.size() > kMaxReducers)
      throw Invalid("{} has over {} reducers, which is the limit.", kReducersVariable,
                    kMaxReducers);
  }
  return reducers;
}

bool IsNarrow(std::string_view wire) {
  const std::string name = ToLower(Trim(wire));
  if (name.empty() || name == "float32") return false;
  if (name == "bfloat16") return true;
  throw Invalid("SHUNTER_REDUCE_WIRE is {}. It must be float32 or bfloat16.", Quoted(wire));
}

}  // namespace

Settings ReadSettings(const Choices& choices) {
  const int64_t size = NumberFrom(choices.size, "WORLD_SIZE", "size");
  const int64_t rank = NumberFrom(choices.rank, "RANK", "rank");
  if (size < 1 || std::cmp_greater(size, kMaxRanks))
    throw Invalid("The group's size is {}; it must be from 1 to {}.", size, kMaxRanks);
  if (rank < 0 || rank >= size)
    throw Invalid("The rank is {}; in a group of {} it must be from 0 to {}.", rank, size,
                  size - 1);

  Settings settings{.rank = static_cast<uint32_t>(rank),
                    .size = static_cast<uint32_t>(size),
                    .reducers = ParseReducers(choices.reducers.value_or(GetEnv(kReducersVariable))),
                    .secret = choices.secret.value_or(GetEnv(kSecretVariable)),
                    .host_id = GetEnv("SHUNTER_REDUCE_HOSTID"),
                    .narrow_wire = IsNarrow(choices.wire.value_or(GetEnv("SHUNTER_REDUCE_WIRE"))),
                    .threads = ThreadsFromEnvironment(DefaultThreads())};
  settings.timeout = choices.timeout_seconds
                         ? FromSeconds(*choices.timeout_seconds)
                         : SecondsFrom("SHUNTER_REDUCE_TIMEOUT", settings.timeout);
  settings.silence = std::min(SecondsFrom("SHUNTER_REDUCE_SILENCE", settings.silence),
                              std::max(settings.timeout, kSecond));
  return settings;
}

std::string MeetingAddressFromEnvironment() {
  std::string host = Required("MASTER_ADDR", "address of rank 0");
  if (Contains(host, ":") && !host.starts_with('[')) host = Format("[{}]", host);
  return Format("{}:{}", host, Required("MASTER_PORT", "address of rank 0"));
}

}  // namespace shunter::reduce
