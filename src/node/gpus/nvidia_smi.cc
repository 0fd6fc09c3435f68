#include "node/gpus/nvidia_smi.h"

#include <array>
#include <csignal>

#include "base/process.h"

namespace shunter::node {
namespace {

// A driver that is not kept loaded takes seconds for each card, and one with a broken card hangs.
constexpr Nanos kPatienceWithDriver = kMinute;

StatusOr<Captured> AskNvidiaSmi(const Strings& command, const StringMap& environment) {
  ASSIGN_OR_RETURN(Pipe pipe, MakePipe());
  ASSIGN_OR_RETURN(const pid_t pid, Spawn({.command = command,
                                           .environment = environment,
                                           .fds = {-1, pipe.write.Get(), pipe.write.Get()}}));
  pipe.write.Close();
  Captured answer;
  std::array<char, 4096> buffer{};
  const Nanos deadline = NowNanos() + kPatienceWithDriver;
  while (NowNanos() < deadline && WaitUntilReadable(pipe.read.Get(), deadline)) {
    const size_t count = ReadSome(pipe.read.Get(), buffer).value_or(0);
    answer.output.append(buffer.data(), count);
    if (count > 0) continue;
    answer.exit_code = WaitForExit(pid);
    return answer;
  }
  // It is not waited for, since a process that hangs in the driver does not die.
  kill(pid, SIGKILL);
  return Unavailable("nvidia-smi gave no answer in {}.", FormatDuration(kPatienceWithDriver));
}

// "GPU 0: NVIDIA A30 (UUID: GPU-e2...)" is followed by "  MIG 2g.12gb Device 0: (UUID: MIG-5e...)".
std::vector<Gpu> SlicesOf(const Gpu& card, std::string_view listing) {
  std::vector<Gpu> slices;
  bool is_own = false;
  for (const std::string& line : Split(listing, '\n')) {
    const std::string_view uuid = Cut(Cut(line, "(UUID: ").second, ")").first;
    if (uuid.starts_with("GPU-")) is_own = uuid == card.uuid;
    if (!is_own || !uuid.starts_with("MIG-")) continue;
    Gpu& slice = slices.emplace_back(card);
    slice.uuid = uuid;
    slice.model += Format(" {}", Trim(Cut(line, "Device").first));
  }
  return slices;
}

}  // namespace

bool Gpu::IsNamed(std::string_view name) const {
  return name == index ||
         (Contains(name, "-") && (uuid.starts_with(name) || card_uuid.starts_with(name)));
}

std::vector<Gpu> ParseGpus(std::string_view cards, std::string_view listing) {
  std::vector<Gpu> gpus;
  for (const std::string& line : Split(cards, '\n')) {
    const auto [index, rest] = Cut(line, ",");
    const auto [uuid, model] = Cut(rest, ",");
    const Gpu card{.index = std::string(Trim(index)),
                   .card_uuid = std::string(Trim(uuid)),
                   .uuid = std::string(Trim(uuid)),
                   .model = std::string(Trim(model))};
    if (!IsDigits(card.index) || !card.uuid.starts_with("GPU-")) continue;
    const std::vector<Gpu> slices = SlicesOf(card, listing);
    if (slices.empty()) gpus.push_back(card);
    gpus.insert(gpus.end(), slices.begin(), slices.end());
  }
  return gpus;
}

StatusOr<std::vector<Gpu>> ListGpus(const StringMap& environment) {
  if (!FindProgram("nvidia-smi", Lookup(environment, "PATH")))
    return NotFound("nvidia-smi is not on PATH.");
  ASSIGN_OR_RETURN(const Captured cards, AskNvidiaSmi({"nvidia-smi", "--query-gpu=index,uuid,name",
                                                       "--format=csv,noheader"},
                                                      environment));
  // With one broken card it fails, and may list the others all the same.
  if (cards.exit_code != 0 && ParseGpus(cards.output, "").empty()) {
    return FailedPrecondition("nvidia-smi exits with status {}: {}", cards.exit_code,
                              Quoted(Cut(Trim(cards.output), "\n").first));
  }
  ASSIGN_OR_RETURN(const Captured listing, AskNvidiaSmi({"nvidia-smi", "-L"}, environment));
  return ParseGpus(cards.output, listing.output);
}

bool IsDriverMismatch(const Status& failure) {
  return Contains(MessageOf(failure), "version mismatch");
}

}  // namespace shunter::node
