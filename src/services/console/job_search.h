#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "google/cloud/aiplatform/v1/custom_job.pb.h"

namespace re2 {
class RE2;
}

namespace shunter::console {

// What is typed into the search of jobs. Each word must be found, in any case:
//   - anywhere in the job's name or labels, though `7` is not in `17`;
//   - as KEY=VALUE, at the start of a label, though `seed=1` is not in `seed=10`;
//   - in its id or its commit, if the word is too long to be there by chance.
class JobSearch {
 public:
  // A match is partial if a KEY=VALUE is only the start of a label. Such jobs are for showing while
  // no job matches exactly.
  enum class Match : uint8_t { kNone, kPartial, kExact };

  explicit JobSearch(const std::string& text);

  Match Try(const google::cloud::aiplatform::v1::CustomJob& job) const;

 private:
  struct Word {
    std::string text;
    // The text alone; within a name; and at the start of a label.
    std::shared_ptr<re2::RE2> whole;
    std::shared_ptr<re2::RE2> within;
    std::shared_ptr<re2::RE2> start;
  };

  static Match TryLabel(const Word& word, const std::string& key, const std::string& value);

  std::vector<Word> words_;
};

}  // namespace shunter::console
