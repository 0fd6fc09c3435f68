#include "node/serving/batch_run.h"

#include "base/process.h"
#include "node/serving/batch_predictor.h"
#include "node/serving/input_files.h"

namespace shunter::serving {
namespace {

// A batch of large instances is sent before it is full.
constexpr size_t kLargestBatch = size_t{32} << 20U;

class BatchRun {
 public:
  BatchRun(const Plan* plan, ModelServer* server) : plan_(plan), server_(server) {}

  Status Run() {
    ASSIGN_OR_RETURN(output_folder_, PathOfUri(plan_->buckets_folder, batch_.output_folder));
    ASSIGN_OR_RETURN(work_folder_, PathOfUri(plan_->buckets_folder, batch_.work_folder));
    ASSIGN_OR_RETURN(const Strings files, AgreeOnFiles());
    ASSIGN_OR_RETURN(output_, BatchOutput::Open(output_folder_, work_folder_, rank_, replicas_));
    if (const Status fed = output_.SoFar().is_done ? OkStatus() : Feed(files); !fed.ok()) {
      output_.SaveProgress().IgnoreError();
      return fed;
    }
    server_->Kill();
    RETURN_IF_ERROR(output_.Finish());
    return rank_ == 0 ? Conclude() : OkStatus();
  }

 private:
  // Wildcards are expanded once, so that all replicas and all attempts count the same rows.
  StatusOr<Strings> AgreeOnFiles() const {
    const std::string list = JoinPath(work_folder_, "inputs");
    if (rank_ == 0 && !Exists(list)) {
      if (Exists(output_folder_)) {
        return FailedPrecondition("{} holds an earlier job's predictions. Make a new batch job.",
                                  batch_.output_folder);
      }
      ASSIGN_OR_RETURN(const Strings files, ListInputFiles(plan_->buckets_folder, batch_));
      RETURN_IF_ERROR(MakeFolders(work_folder_, 0777));
      RETURN_IF_ERROR(
          ReplaceFile(list, Join(files, {"\0", 1}), Durability::kSurvivesPowerLoss, 0666));
    }
    while (!Exists(list)) RETURN_IF_ERROR(Pause());
    ASSIGN_OR_RETURN(const std::string text, ReadFile(list));
    return Split(text, '\0');
  }

  Status Pause() const {
    SleepFor(50 * kMillisecond);
    return CheckNotStopped();
  }

  Status CheckNotStopped() const {
    return server_->IsStopping() ? absl::CancelledError("The job was stopped.") : OkStatus();
  }

  Status Feed(const Strings& files) {
    RETURN_IF_ERROR(server_->EnsureReady().status());
    for (const std::string& uri : files) {
      ASSIGN_OR_RETURN(const std::string path, PathOfUri(plan_->buckets_folder, uri));
      ASSIGN_OR_RETURN(InputStream stream, InputStream::Open(path));
      RowReader reader(std::move(stream), batch_.format);
      while (std::optional<Row> row = reader.Next()) {
        row->error.Update(CheckColumns(reader.Columns()));
        RETURN_IF_ERROR(Take(uri, *row, reader.Columns()));
      }
    }
    return Flush();
  }

  // The values of an array have no names, so in another order they would pass for each other.
  Status CheckColumns(const Strings& columns) {
    if (first_columns_.empty()) first_columns_ = columns;
    const InstanceShape& shape = batch_.shape;
    if (columns == first_columns_ || shape.type == "object" || !shape.included_fields.empty())
      return OkStatus();
    return InvalidArgument(
        "The file's header differs from the first file's. Give the columns' order in "
        "instanceConfig.includedFields.");
  }

  Status Take(const std::string& uri, const Row& row, const Strings& columns) {
    const int64_t index = rows_passed_++;
    if (index < output_.SoFar().rows_passed || (index / batch_.batch_size) % replicas_ != rank_)
      return OkStatus();
    PlacedInstance one{
        .instance = InstanceOf(row, columns, batch_, std::bind_front(&BatchRun::ReadListed, this)),
        .place = Format("{}:{}", uri, row.number)};
    waiting_size_ += one.instance.sent.size() + one.instance.echo.size();
    if (one.instance.error.ok()) {
      waiting_.push_back(std::move(one));
    } else {
      BatchPredictor::AddError(one, one.instance.error, outcomes_);
    }
    const bool is_full = rows_passed_ % batch_.batch_size == 0 || waiting_size_ >= kLargestBatch;
    return is_full ? Flush() : OkStatus();
  }

  StatusOr<std::string> ReadListed(const std::string& uri) const {
    ASSIGN_OR_RETURN(const std::string path, PathOfUri(plan_->buckets_folder, uri));
    if (std::error_code unknown; !std::filesystem::is_regular_file(path, unknown))
      return NotFound("There is no file {}.", uri);
    return ReadFile(path, kLargestRow);
  }

  Status Flush() {
    RETURN_IF_ERROR(CheckNotStopped());
    RETURN_IF_ERROR(predictor_.Predict(waiting_, outcomes_));
    waiting_.clear();
    waiting_size_ = 0;
    return output_.Append(std::exchange(outcomes_, {}), rows_passed_);
  }

  Status Conclude() const {
    int64_t succeeded = 0;
    int64_t failed = 0;
    std::string first_error;
    for (int64_t rank = 0; rank < replicas_;) {
      const Progress progress = ReadProgress(work_folder_, rank).value_or(Progress());
      if (!progress.is_done) {
        RETURN_IF_ERROR(Pause());
        continue;
      }
      succeeded += progress.succeeded;
      failed += progress.failed;
      if (first_error.empty() && !progress.first_errors.empty())
        first_error = progress.first_errors.front();
      ++rank;
    }
    if (succeeded + failed == 0) return InvalidArgument("The input holds no instance.");
    if (succeeded == 0) return InvalidArgument("Every instance failed. The first: {}", first_error);
    Tell(Format("Wrote {} and {} to {}.", Counted(succeeded, "prediction"),
                Counted(failed, "error"), batch_.output_folder));
    return OkStatus();
  }

  const Plan* plan_;
  const BatchPlan& batch_ = plan_->batch;
  ModelServer* server_;
  const int64_t rank_ = ParseInt(GetEnv("RANK")).value_or(0);
  const int64_t replicas_ = ParseInt(GetEnv("WORLD_SIZE")).value_or(1);
  std::string output_folder_;
  std::string work_folder_;
  BatchPredictor predictor_{server_, batch_.parameters};
  BatchOutput output_;
  Strings first_columns_;
  int64_t rows_passed_ = 0;
  std::vector<PlacedInstance> waiting_;
  size_t waiting_size_ = 0;
  Outcomes outcomes_;
};

}  // namespace

Status RunBatch(const Plan& plan, ModelServer& server) { return BatchRun(&plan, &server).Run(); }

}  // namespace shunter::serving
