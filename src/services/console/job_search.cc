#include "services/console/job_search.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include "api/spec/rerun.h"
#include "base/file.h"

namespace shunter::console {
namespace {

// Shorter words are in most ids and hashes.
constexpr size_t kShortestPartOfId = 6;
// A shorter number is meant whole. A longer one may be the start of a date.
constexpr size_t kShortestPartOfNumber = 4;

// RE2 knows the cases of all alphabets.
std::shared_ptr<RE2> InAnyCase(const std::string& pattern) {
  RE2::Options options(RE2::Quiet);
  options.set_case_sensitive(false);
  return std::make_shared<RE2>(pattern, options);
}

bool IsInId(const std::string& id, const std::string& word) {
  return word.size() >= kShortestPartOfId && Contains(id, ToLower(word));
}

}  // namespace

JobSearch::JobSearch(const std::string& text) {
  for (const std::string& word : Split(ToUtf8(text), ' ')) {
    if (word.empty()) continue;
    const std::string quoted = RE2::QuoteMeta(word);
    const std::string before = absl::ascii_isdigit(word.front()) ? R"((?:^|\D))" : "";
    const std::string after = absl::ascii_isdigit(word.back()) ? R"((?:$|\D))" : "";
    const bool is_long = word.size() >= kShortestPartOfNumber &&
                         IsDigits(word.substr(word.size() - kShortestPartOfNumber));
    words_.push_back(
        {.text = word,
         .whole = InAnyCase(quoted),
         .within = InAnyCase(is_long ? quoted : Format("{}{}{}", before, quoted, after)),
         .start = InAnyCase(Format("^{}{}", quoted, after))});
  }
}

JobSearch::Match JobSearch::TryLabel(const Word& word, const std::string& key,
                                     const std::string& value) {
  const std::string label = Format("{}={}", key, value);
  const bool holds_id =
      key.starts_with("shunter_") || key.starts_with("vertex-ai-") || key == spec::kCommitLabel;
  if (Contains(word.text, "=")) {
    if (RE2::FullMatch(label, *word.whole)) return Match::kExact;
    const bool begins =
        holds_id ? label.starts_with(word.text) : RE2::PartialMatch(label, *word.start);
    return begins ? Match::kPartial : Match::kNone;
  }
  const bool found = holds_id ? RE2::FullMatch(value, *word.whole) || IsInId(value, word.text)
                              : RE2::PartialMatch(label, *word.within);
  return found ? Match::kExact : Match::kNone;
}

JobSearch::Match JobSearch::Try(const vertex::CustomJob& job) const {
  Match worst = Match::kExact;
  for (const Word& word : words_) {
    if (RE2::PartialMatch(job.display_name(), *word.within) ||
        IsInId(BaseName(job.name()), word.text))
      continue;
    Match best = Match::kNone;
    for (const auto& [key, value] : job.labels()) best = std::max(best, TryLabel(word, key, value));
    if (best == Match::kNone) return best;
    worst = std::min(worst, best);
  }
  return worst;
}

}  // namespace shunter::console
