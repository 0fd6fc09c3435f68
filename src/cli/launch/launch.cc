#include "cli/launch/launch.h"

#include <unistd.h>

#include <algorithm>

#include "api/spec/ml_engine_rules.h"
#include "base/file.h"
#include "cli/command_line.h"
#include "cli/commands/commands.h"
#include "cli/launch/attach.h"
#include "cli/launch/job_credentials.h"
#include "cli/terminal.h"
#include "cli/views/following.h"
#include "cli/views/job_view.h"
#include "client/google_connection.h"

namespace shunter::cli {
namespace {

using client::CreateRequest;
using launcher::SizeText;

std::string DescribeUpload(const launcher::Upload& upload) {
  const std::string size = SizeText(launcher::SizeOf(upload.members));
  return Printable(Format("{} ({})", upload.label, size));
}

Status ShowRequest(const Context& context, const spec::JobDraft& draft,
                   const CreateRequest& request, const launcher::Inputs& inputs) {
  for (const launcher::Upload& upload : inputs.Uploads())
    Notice(Format("Would upload {} to {}", DescribeUpload(upload), upload.uri));
  if (context.IsVertex()) {
    Notice("POST " + client::GoogleUrl(request.path));
  } else if (draft.kind != spec::JobDraft::Kind::kPipeline) {
    return PrintJobJson(draft.job);
  }
  return Print(DumpJson(request.body, 2));
}

// A bucket's name is global, so one that can be written to need not be the user's.
StatusOr<bool> LacksOwnBucket(client::StorageClient& storage, const Config& config,
                              const Json& request) {
  if (!config.vertex().bucket().empty() || !Contains(DumpJson(request), "/" + config.bucket()))
    return false;
  const StatusOr<Strings> names = storage.ListBuckets(config.project(), config.bucket());
  if (names.ok()) return std::ranges::count(*names, config.bucket()) == 0;
  return Status(names.status().code(), Format("{} Name a bucket of yours with --staging-bucket.",
                                              MessageOf(names.status())));
}

Status Approve(Context& context, const spec::AnyJob& job, const CreateRequest& request,
               const launcher::Inputs& inputs) {
  constexpr size_t kMaxShown = 10;
  std::vector<Strings> rows = {{"place", ParentOf(request.path).substr(4)},
                               {"display name", job.common.display_name()}};
  if (job.tuning) {
    rows.push_back({"trials", Format("{}, {} at a time", job.tuning->max_trial_count(),
                                     job.tuning->parallel_trial_count())});
  }
  DescribeWork(job.common, rows);
  const std::span uploads(inputs.Uploads());
  for (const launcher::Upload& upload : uploads.first(std::min(uploads.size(), kMaxShown)))
    rows.push_back({"upload", Format("{} to {}", DescribeUpload(upload), upload.uri)});
  if (uploads.size() > kMaxShown)
    rows.push_back({"", Format("and {} more", uploads.size() - kMaxShown)});
  return ApproveAtVertex(context, rows, request.body);
}

Status SendAll(client::StorageClient& storage, const launcher::Inputs& inputs) {
  constexpr int kBarWidth = 24;
  Panel bar;
  for (const launcher::Upload& upload : inputs.Uploads()) {
    // Where no bar can be drawn, a line at the start and then one every few seconds.
    const Nanos gap = Panel::IsPossible() ? 100 * kMillisecond : 5 * kSecond;
    Nanos last_shown = 0;
    const Status sent = launcher::Send(storage, upload, [&](int64_t done, int64_t size) {
      if (last_shown == 0)
        Notice(Printable(Format("Uploading {} ({})", upload.label, SizeText(size))));
      if (last_shown != 0 && NowNanos() < last_shown + gap) return;
      const bool is_first = std::exchange(last_shown, NowNanos()) == 0;
      const std::string count = Format("{} of {}", SizeText(done), SizeText(size));
      const std::string filled(kBarWidth * done / std::max<int64_t>(size, 1), '#');
      if (Panel::IsPossible()) {
        bar.Draw({Format("[{:{}}] {}", filled, kBarWidth, count)});
      } else if (!is_first) {
        Notice(count);
      }
    });
    bar.Erase();
    RETURN_IF_ERROR(sent);
  }
  return OkStatus();
}

// Programs die of --job-dir, which their users never passed.
void ShowLegacyCommand(const spec::AnyJob& job) {
  const vertex::WorkerPoolSpec& primary = job.common.job_spec().worker_pool_specs(0);
  if (spec::JobDirOf(primary).empty()) return;
  Notice(Printable(Format("The master runs this, with --job-dir from jobDir{}: {}",
                          job.tuning ? " and each trial's values and folder added" : "",
                          ShellCommand(spec::CommandOf(primary)))));
}

}  // namespace

Status ApproveAtVertex(Context& context, std::vector<Strings> rows, const Json& request) {
  ASSIGN_OR_RETURN(client::Connection * connection, context.Connect());
  client::StorageClient storage(connection);
  ASSIGN_OR_RETURN(const Config* config, context.Settings());
  ASSIGN_OR_RETURN(const bool lacks_bucket, LacksOwnBucket(storage, *config, request));
  if (lacks_bucket) rows.push_back({"new bucket", "gs://" + config->bucket()});
  Notice(Join(Columns(rows), "\n"));

  if (!context.Flags().yes) {
    const std::optional<bool> answer = Ask("Submit this job to Vertex AI, where it is billed?");
    if (!answer) return InvalidArgument("Nobody answered, so nothing was submitted. Add --yes.");
    if (!*answer) return Aborted("Nothing was submitted.");
  }
  if (!lacks_bucket) return OkStatus();
  const Status made = storage.CreateBucket(config->bucket(), config->project(), config->region());
  // This very request, sent twice, may have made it.
  if (made.ok() || !LacksOwnBucket(storage, *config, request).value_or(true)) return OkStatus();
  return FailedPrecondition("Cannot make gs://{}: {} Name a bucket of yours with --staging-bucket.",
                            config->bucket(), MessageOf(made));
}

void ShowConsoleLink(Context& context, const std::string& name) {
  // A ticket is good for anyone who can reach the service, so it goes into no log.
  const bool signs_in = context.IsLocal() && isatty(STDERR_FILENO) == 1;
  if (const auto link = ConsoleLinkOf(context, name, signs_in); link.ok())
    Notice("Console: " + *link);
}

StatusOr<int> Launch(Context& context, spec::JobDraft draft, const launcher::Inputs& inputs,
                     Attention attention) {
  ASSIGN_OR_RETURN(const std::string parent, context.Parent(draft.region));
  RETURN_IF_ERROR(MarkAttached(context, attention == Attention::kAttach, draft));
  if (context.Flags().dry_run) {
    RETURN_IF_ERROR(
        ShowRequest(context, draft, client::RequestFor(draft, parent, context.IsVertex()), inputs));
    return kExitSuccess;
  }
  ASSIGN_OR_RETURN(const StringMap secrets, CredentialsFor(context, draft.job, draft.secrets));
  if (context.IsVertex()) WriteCredentialsInto(draft.job, secrets);
  CreateRequest request = client::RequestFor(draft, parent, context.IsVertex());
  ASSIGN_OR_RETURN(client::Connection * connection, context.Connect());
  client::StorageClient storage(connection);
  if (context.IsVertex()) RETURN_IF_ERROR(Approve(context, draft.job, request, inputs));
  RETURN_IF_ERROR(SendAll(storage, inputs));

  if (attention != Attention::kLeave) CatchInterrupts();
  CredentialsConnection with_credentials(connection, secrets);
  ASSIGN_OR_RETURN(const client::Submitted submitted,
                   client::Submit(with_credentials, std::move(request), Notice));
  const vertex::CustomJob& job = submitted.job.common;
  if (attention != Attention::kLeave) {
    const std::string& output = spec::OutputOf(job.job_spec());
    Notice(Format("Submitted {}{}", job.name(),
                  output.empty() ? "" : ", with its output in " + output));
    ShowLegacyCommand(submitted.job);
  }
  if (context.IsVertex() || attention != Attention::kLeave) ShowConsoleLink(context, job.name());
  if (attention == Attention::kAttach) return FollowAttached(context, submitted);
  if (attention != Attention::kLeave)
    return Follow(context, submitted, attention == Attention::kFollowQuietly);
  RETURN_IF_ERROR(context.Flags().json ? PrintJobJson(submitted.job) : Print(job.name()));
  return spec::HasEnded(job.state()) ? ReportEnd(job) : kExitSuccess;
}

}  // namespace shunter::cli
