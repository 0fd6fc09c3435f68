#include "cli/flags/trainer_flags.h"

#include <set>

namespace shunter::cli {
namespace {

// The next word may be its value.
bool IsBareFlag(const std::string& word) { return word.starts_with("--") && !Contains(word, "="); }

}  // namespace

StatusOr<Strings> TrainerFlags(const Strings& words) {
  Strings flags;
  for (const std::string& word : words) {
    if (!IsUtf8(word)) return InvalidArgument("An argument is not UTF-8, which the API requires.");
    const bool is_pair = Contains(word, "=") && !word.starts_with('=');
    const bool is_value = !flags.empty() && IsBareFlag(flags.back());
    if (!is_pair && !is_value && !word.starts_with('-'))
      return InvalidArgument("Give the trainer's flags as NAME=VALUE, not {}.", Quoted(word));
    flags.push_back(is_value || word.starts_with('-') ? word : "--" + word);
  }
  return flags;
}

void SetTrainerFlags(const Strings& flags, vertex::CustomJobSpec& spec) {
  std::set<std::string_view> names;
  for (const std::string& flag : flags) {
    if (flag.starts_with("--")) names.insert(Cut(flag, "=").first);
  }
  for (vertex::WorkerPoolSpec& pool : *spec.mutable_worker_pool_specs()) {
    if (!spec::RunsCode(pool)) continue;
    auto& words = spec::MutableArgsOf(pool);
    Strings kept;
    for (int i = 0; i < words.size(); ++i) {
      if (!names.contains(Cut(words[i], "=").first)) {
        kept.push_back(words[i]);
      } else if (IsBareFlag(words[i]) && i + 1 < words.size() && !words[i + 1].starts_with("--")) {
        ++i;
      }
    }
    kept.insert(kept.end(), flags.begin(), flags.end());
    words.Assign(kept.begin(), kept.end());
  }
}

}  // namespace shunter::cli
