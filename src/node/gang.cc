#include "node/gang.h"

namespace shunter::node {
namespace {

std::string Placeholder(std::string_view name) { return '\0' + std::string(name) + '\0'; }

}  // namespace

std::string HostOf(std::string_view replica) { return Placeholder(Format("host of {}", replica)); }

std::string PortOf(std::string_view replica) { return Placeholder(Format("port of {}", replica)); }

std::string RelayAddress() { return Placeholder("relay"); }

std::string FilesFolder() { return Placeholder("files"); }

std::string CpuCount() { return Placeholder("cpus"); }

std::string SharedStart() { return Placeholder("shared start"); }

void ShareStart(const std::string& variable, Replica& replica, Gang& gang) {
  constexpr size_t kLong = 4096;
  const auto found = replica.environment.find(variable);
  if (found == replica.environment.end() || found->second.size() < kLong) return;
  std::string& value = found->second;
  // What is the replica's own follows the last address.
  const size_t last = value.rfind('\0');
  const size_t length = last == std::string::npos ? value.size() : last + 1;
  const std::string& start =
      gang.shared_starts.try_emplace(variable, value, 0, length).first->second;
  if (!value.starts_with(start)) return;
  value.replace(0, start.size(), SharedStart());
  value.shrink_to_fit();
}

std::string FillIn(std::string_view text, const StringMap& values) {
  std::string filled;
  while (!text.empty()) {
    const auto [literal, rest] = Cut(text, {"\0", 1});
    const auto [name, after] = Cut(rest, {"\0", 1});
    filled.append(literal).append(Lookup(values, Placeholder(name)));
    text = after;
  }
  return filled;
}

std::string LogFileName(std::string_view attempt, std::string_view replica) {
  return Format("{}.{}.log", attempt, replica);
}

}  // namespace shunter::node
