#include "executor/container/image_store.h"

#include <chrono>

#include "base/image_names.h"

namespace shunter::executor {
namespace {

// A bare name such as `trainer` is Docker Hub's only if the image came from there.
bool IsInNoRegistry(const std::string& image, const LocalImage& local) {
  return IsLocalOnly(image) || (WithRegistry(image) != image && local.repository_digests.empty());
}

Submission Silenced(Submission submission) {
  submission.inform = [](std::string_view /*line*/) {};
  return submission;
}

}  // namespace

StatusOr<LocalImage> InspectImage(const ContainerTool& tool, const std::string& image,
                                  Nanos patience) {
  ASSIGN_OR_RETURN(const ToolResult found,
                   tool.Call({.command = {"image", "inspect", "--", image}, .patience = patience}));
  if (found.exit_code != 0 && found.Mentions({"no such image", "image not known"}))
    return NotFound("{} does not have the image {}.", tool.Program(), image);
  // Both engines print a list, with one object in it.
  const Json answer = ParseJsonObject(Format(R"({{"list": {}}})", found.output)).value_or(Json());
  const Json& list = JsonField(answer, "list");
  const Json about = list.empty() ? Json() : list.front();
  const std::string id = JsonString(about, "Id");
  if (found.exit_code != 0 || id.empty()) {
    return FailedPrecondition("{} cannot look for the image {}. {}", tool.Program(), image,
                              found.Complaint());
  }
  LocalImage local{.config = ImageConfig::From(Contains(id, ":") ? id : "sha256:" + id,
                                               JsonField(about, "Config")),
                   .create_time = ParseTimestamp(JsonString(about, "Created")).value_or(0),
                   .repository_digests = StringsIn(JsonField(about, "RepoDigests"))};
  std::erase_if(local.repository_digests, [&](const std::string& name) {
    return ImageName::Parse(name).Path() != ImageName::Parse(image).Path();
  });
  return local;
}

ImageStore::Entry& ImageStore::EntryOf(const std::string& image) {
  const MutexLock lock(entries_mutex_);
  return entries_[image];
}

StatusOr<ImageConfig> ImageStore::Provide(const std::string& image, Nanos wanted_since,
                                          const Submission& submission) {
  Entry& entry = EntryOf(image);
  std::unique_lock turn(entry.mutex, std::defer_lock);
  while (!turn.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(200))) {
    if (submission.abandoned()) return absl::CancelledError("The job was stopped.");
  }
  const Nanos start = NowNanos();
  const StatusOr<LocalImage> local = InspectImage(*tool_, image);
  if (absl::IsNotFound(local.status())) {
    submission.inform(Format("Pulling {}.", image));
    const StatusOr<LocalImage> pulled = PullAndInspect(image, submission);
    if (absl::IsFailedPrecondition(pulled.status())) {
      return FailedPrecondition("{} does not have the image {}, and cannot pull it. {}",
                                tool_->Program(), image, MessageOf(pulled.status()));
    }
    RETURN_IF_ERROR(pulled.status());
    entry.check_time = start;
    return pulled->config;
  }
  RETURN_IF_ERROR(local.status());
  if (!ImageName::Parse(image).Moves() || IsInNoRegistry(image, *local) ||
      entry.check_time > wanted_since) {
    return local->config;
  }
  submission.inform(Format("Checking {} against its registry.", image));
  const StatusOr<LocalImage> updated = Update(image, *local, submission);
  if (absl::IsFailedPrecondition(updated.status())) {
    submission.warn(Format("{} cannot be pulled, so the copy on this machine runs. {}", image,
                           MessageOf(updated.status())));
    return local->config;
  }
  RETURN_IF_ERROR(updated.status());
  entry.check_time = start;
  return updated->config;
}

StatusOr<LocalImage> ImageStore::Update(const std::string& image, const LocalImage& local,
                                        const Submission& submission) const {
  ASSIGN_OR_RETURN(LocalImage pulled, PullAndInspect(image, submission));
  if (pulled.create_time >= local.create_time) return pulled;
  // If the registry has the later build too, its tag was moved back on purpose.
  for (const std::string& name : local.repository_digests) {
    if (Pull(name, Silenced(submission)).ok()) return pulled;
  }
  RETURN_IF_ERROR(tool_
                      ->Require("Its name cannot be given back to it",
                                {.command = {"tag", local.config.digest, WithRegistry(image)}})
                      .status());
  submission.inform(Format("{} was built here after the registry's, so this build runs.", image));
  return local;
}

StatusOr<LocalImage> ImageStore::PullAndInspect(const std::string& image,
                                                const Submission& submission) const {
  RETURN_IF_ERROR(Pull(image, submission));
  return InspectImage(*tool_, WithRegistry(image));
}

Status ImageStore::Pull(const std::string& image, const Submission& submission) const {
  Strings command = {"pull"};
  // docker makes the same exception by itself.
  if (tool_->IsPodman() && IsOnLoopback(image)) command.emplace_back("--tls-verify=false");
  Append(command, {"--", WithRegistry(image)});
  const Nanos start = NowNanos();
  Nanos last_word = start;
  const auto tell = [&](std::string_view line) {
    last_word = NowNanos();
    submission.inform(Format("  {}", line));
  };
  const auto give_up = [&] {
    // Away from a terminal, neither engine says anything while a large layer comes.
    if (NowNanos() - last_word > 30 * kSecond)
      tell(Format("Still pulling after {}.", FormatDuration(NowNanos() - start)));
    return submission.abandoned();
  };
  ASSIGN_OR_RETURN(
      const ToolResult result,
      tool_->Call({.command = command, .patience = kDay, .on_line = tell, .give_up = give_up}));
  return result.exit_code == 0 ? OkStatus() : FailedPrecondition("{}", result.Complaint());
}

}  // namespace shunter::executor
