#include "node/serving/batch_output.h"

#include <fcntl.h>
#include <unistd.h>

namespace shunter::serving {
namespace {

int64_t SizeOfFile(const std::string& path) {
  std::error_code missing;
  const uintmax_t size = std::filesystem::file_size(path, missing);
  return missing ? 0 : static_cast<int64_t>(size);
}

StatusOr<Fd> OpenCutTo(const std::string& path, int64_t size) {
  ASSIGN_OR_RETURN(Fd file, Open(path, O_WRONLY | O_CREAT | O_APPEND, 0666));
  if (ftruncate(file.Get(), size) != 0) return SystemError("Cannot write {}", path);
  return file;
}

Status AppendTo(const Fd& file, const std::string& path, std::string_view bytes) {
  const Status written = WriteAll(file.Get(), bytes);
  return written.ok() ? written : Status(written.code(), path + ": " + MessageOf(written));
}

}  // namespace

StatusOr<BatchOutput> BatchOutput::Open(const std::string& output_folder,
                                        const std::string& work_folder, int64_t rank,
                                        int64_t replicas) {
  BatchOutput output;
  output.progress_file_ = JoinPath(work_folder, ProgressFileName(rank));
  output.results_file_ =
      Format("{}/prediction.results-{:05}-of-{:05}", output_folder, rank, replicas);
  output.errors_file_ = Format("{}/errors_{:04}.jsonl", output_folder, rank + 1);
  const Progress saved = ReadProgress(work_folder, rank).value_or(Progress());
  // A mounted bucket gets a file only when it is closed, so a lost machine takes its rows along.
  if (SizeOfFile(output.results_file_) >= saved.results_size &&
      SizeOfFile(output.errors_file_) >= saved.errors_size)
    output.progress_ = saved;
  RETURN_IF_ERROR(output.SaveProgress());
  RETURN_IF_ERROR(MakeFolders(output_folder, 0777));
  ASSIGN_OR_RETURN(output.results_, OpenCutTo(output.results_file_, output.progress_.results_size));
  if (output.progress_.errors_size == 0) {
    RETURN_IF_ERROR(RemoveTree(output.errors_file_));
  } else {
    ASSIGN_OR_RETURN(output.errors_, OpenCutTo(output.errors_file_, output.progress_.errors_size));
  }
  return output;
}

Status BatchOutput::Append(const Outcomes& outcomes, int64_t rows_passed) {
  RETURN_IF_ERROR(AppendTo(results_, results_file_, outcomes.results));
  if (!outcomes.errors.empty()) {
    if (!errors_.IsOpen()) {
      ASSIGN_OR_RETURN(errors_, OpenCutTo(errors_file_, 0));
    }
    RETURN_IF_ERROR(AppendTo(errors_, errors_file_, outcomes.errors));
  }
  progress_.rows_passed = rows_passed;
  progress_.results_size += std::ssize(outcomes.results);
  progress_.errors_size += std::ssize(outcomes.errors);
  progress_.succeeded += outcomes.succeeded;
  progress_.failed += std::ssize(outcomes.error_messages);
  for (const std::string& message : outcomes.error_messages) {
    if (progress_.first_errors.size() < kMaxReportedErrors)
      progress_.first_errors.push_back(message);
  }
  return SteadyNanos() - last_save_ < kSecond ? OkStatus() : SaveProgress();
}

Status BatchOutput::SaveProgress() {
  last_save_ = SteadyNanos();
  const Durability durability =
      progress_.is_done ? Durability::kSurvivesPowerLoss : Durability::kSurvivesProcess;
  return ReplaceFile(progress_file_, DumpJson(progress_), durability, 0666);
}

Status BatchOutput::Finish() {
  if (fsync(results_.Get()) != 0) return SystemError("Cannot write {}", results_file_);
  if (errors_.IsOpen() && fsync(errors_.Get()) != 0)
    return SystemError("Cannot write {}", errors_file_);
  progress_.is_done = true;
  return SaveProgress();
}

StatusOr<Progress> ReadProgress(const std::string& work_folder, int64_t rank) {
  constexpr size_t kLargestProgress = size_t{1} << 20U;
  ASSIGN_OR_RETURN(const std::string text,
                   ReadFile(JoinPath(work_folder, ProgressFileName(rank)), kLargestProgress));
  return ParseJsonAs<Progress>(text);
}

}  // namespace shunter::serving
