#pragma once

#include <string>

#include "base/file.h"
#include "node/serving/plan.h"

namespace shunter::serving {

// What has come of some rows. Its lines have their ends.
struct Outcomes {
  std::string results;
  std::string errors;
  int64_t succeeded = 0;
  Strings error_messages;
};

// One replica's files of results and errors, and its progress. A replica that starts again goes on
// from its last saved progress, so no row is lost or written twice.
class BatchOutput {
 public:
  // The folders are paths of this machine.
  static StatusOr<BatchOutput> Open(const std::string& output_folder,
                                    const std::string& work_folder, int64_t rank, int64_t replicas);

  const Progress& SoFar() const { return progress_; }
  // `rows_passed` is where the replica will go on.
  Status Append(const Outcomes& outcomes, int64_t rows_passed);
  Status SaveProgress();
  Status Finish();

 private:
  std::string progress_file_;
  std::string results_file_;
  std::string errors_file_;
  Fd results_;
  // It is made with the first error.
  Fd errors_;
  Progress progress_;
  Nanos last_save_ = 0;
};

// NOT_FOUND until that replica has begun.
StatusOr<Progress> ReadProgress(const std::string& work_folder, int64_t rank);

}  // namespace shunter::serving
