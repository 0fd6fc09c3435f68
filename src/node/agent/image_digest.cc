#include "node/agent/image_digest.h"

#include <algorithm>
#include <cstdlib>

#include "base/process.h"

namespace shunter::node {
namespace {

std::string ReportOf(const AttemptFolder& folder, const std::string& replica) {
  return Format("{}/{}.image", folder.Scratch(), replica);
}

}  // namespace

Status ReportImageDigest(const AttemptFolder& folder, const std::string& replica,
                         const std::string& digest) {
  return ReplaceFile(ReportOf(folder, replica), digest, Durability::kSurvivesProcess);
}

std::string ReportedImageDigest(const AttemptFolder& folder, const std::string& replica) {
  return ReadFile(ReportOf(folder, replica)).value_or("");
}

void AwaitImageDigest(const AttemptFolder& folder, const std::string& replica) {
  if (!GetEnv(kImageDigestVariable).empty()) return;
  const std::string report = ReportOf(folder, replica);
  // The folder is listed, since an NFS client remembers that a file was missing.
  const auto has_come = [&] {
    return std::ranges::binary_search(ListFolder(folder.Scratch()).value_or(Strings()),
                                      BaseName(report));
  };
  const Nanos deadline = NowNanos() + (10 * kSecond);
  while (!has_come() && NowNanos() < deadline) SleepFor(50 * kMillisecond);
  const std::string digest = ReportedImageDigest(folder, replica);
  setenv(kImageDigestVariable, (digest.empty() ? folder.Id() : digest).c_str(), 1);
}

}  // namespace shunter::node
