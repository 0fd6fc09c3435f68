#include "node/gpus/gpu_variables.h"

#include <algorithm>

#include "base/file.h"

namespace shunter::node {
namespace {

void AppendFolder(const std::string& variable, const std::string& folder, StringMap& variables) {
  if (PathsIn(folder).empty()) return;
  std::string& list = variables[variable];
  if (std::ranges::count(Split(list, ':'), folder) == 0) list += (list.empty() ? "" : ":") + folder;
}

}  // namespace

std::string ChosenGpus(const Strings& own, const std::string& choice) {
  Strings chosen;
  for (const std::string& word : Split(choice, ',')) {
    const int64_t index = ParseInt(Trim(word)).value_or(-1);
    if (index < 0 || index >= std::ssize(own)) break;
    chosen.push_back(own[index]);
  }
  return Join(chosen, ",");
}

void TakeOwnGpus(StringMap& variables) {
  const int64_t count = ParseInt(Lookup(variables, kGpusOfTaskVariable)).value_or(0);
  const int64_t task = ParseInt(Lookup(variables, "SLURM_LOCALID")).value_or(-1);
  variables.erase(kGpusOfTaskVariable);
  if (count <= 0 || task < 0) return;
  // Only one is narrowed, since AMD's runtime picks by the first among those of the second.
  for (const char* name : {kVisibleGpusVariable, "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"}) {
    if (!variables.contains(name)) continue;
    const Strings all = Split(variables[name], ',');
    if (task < std::ssize(all) / count) {
      const auto first = all.begin() + (task * count);
      variables[name] = Join({first, first + count}, ",");
    }
    return;
  }
}

void AddDriverFolders(StringMap& variables) {
  AppendFolder("LD_LIBRARY_PATH", "/usr/local/nvidia/lib64", variables);
  AppendFolder("LD_LIBRARY_PATH", "/.singularity.d/libs", variables);
  if (variables.contains("PATH")) AppendFolder("PATH", "/usr/local/nvidia/bin", variables);
}

}  // namespace shunter::node
