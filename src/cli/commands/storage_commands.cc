#include <unistd.h>

#include "api/auth/named_tokens.h"
#include "cli/commands/commands.h"
#include "cli/context.h"
#include "cli/storage/storage_paths.h"
#include "cli/terminal.h"

namespace shunter::cli {
namespace {

using client::ObjectSummary;
using client::StorageClient;

struct StorageFlags {
  Strings paths;
  bool recursive = false;
  bool long_form = false;
  std::string bucket;
  std::string owner;
};

// Prints as it goes, so that a listing of millions takes no memory.
class Listing {
 public:
  Listing(bool json, bool long_form) : json_(json), long_form_(long_form) {}

  Status Add(const std::string& bucket, const ObjectSummary& object) {
    const std::string uri = UriOf(bucket, object.name);
    const bool first = count_++ == 0;
    if (json_) {
      Json entry = {{"url", uri}};
      if (!object.is_prefix) entry.update({{"size", object.size}, {"updated", object.updated}});
      return WriteAll(STDOUT_FILENO, Format("{}\n  {}", first ? "[" : ",", DumpJson(entry)));
    }
    if (!long_form_) return Print(uri);
    return Print(Format("{:>14}  {:24}  {}", object.is_prefix ? "" : std::to_string(object.size),
                        object.updated, uri));
  }

  size_t Count() const { return count_; }
  Status Finish() const { return json_ ? Print(count_ == 0 ? "[]" : "\n]") : OkStatus(); }

 private:
  bool json_;
  bool long_form_;
  size_t count_ = 0;
};

Status ListOne(StorageClient& storage, const std::string& path, bool recursive, Listing& listing) {
  ASSIGN_OR_RETURN(const resource::ObjectUri uri, resource::ParseObjectUri(path));
  if (uri.object != AsPrefix(uri.object)) {
    if (const StatusOr<ObjectSummary> object = storage.Stat(uri); object.ok())
      return listing.Add(uri.bucket, *object);
  }
  const size_t before = listing.Count();
  RETURN_IF_ERROR(storage.List(
      uri.bucket,
      PatternQuery(uri.object)
          .value_or(StorageClient::Query{.prefix = AsPrefix(uri.object), .recursive = recursive}),
      [&](const ObjectSummary& object) { return listing.Add(uri.bucket, object); }));
  return listing.Count() > before || uri.object.empty() ? OkStatus()
                                                        : NotFound("Nothing matches {}.", path);
}

Status ListObjects(Context& context, StorageClient& storage, const StorageFlags& flags) {
  Listing listing(context.Flags().json, flags.long_form);
  if (flags.paths.empty() || flags.paths == Strings{"gs://"}) {
    ASSIGN_OR_RETURN(const Config* config, context.Settings());
    ASSIGN_OR_RETURN(const Strings buckets, storage.ListBuckets(config->project()));
    for (const std::string& bucket : buckets)
      RETURN_IF_ERROR(listing.Add(bucket, {.is_prefix = true}));
  } else {
    for (const std::string& path : flags.paths)
      RETURN_IF_ERROR(ListOne(storage, path, flags.recursive, listing));
  }
  return listing.Finish();
}

Status Copy(Context& context, StorageClient& storage, const StorageFlags& flags) {
  return CopyPaths(storage, flags.paths, flags.recursive, context.Flags().dry_run);
}

Status Cat(Context& /*context*/, StorageClient& storage, const StorageFlags& flags) {
  for (const std::string& path : flags.paths)
    RETURN_IF_ERROR(resource::ParseObjectUri(path).status());
  Strings paths = flags.paths;
  paths.emplace_back("-");
  return CopyPaths(storage, paths, /*recursive=*/false, /*dry_run=*/false);
}

// What one path of `rm` stands for.
struct Removal {
  resource::ObjectUri named;
  Expansion expansion;
};

Status RemoveMatches(StorageClient& storage, const Removal& removal) {
  const auto& [named, expansion] = removal;
  // The service can also remove what is in a folder and is no object.
  if (!expansion.single && !PatternQuery(named.object) && !storage.IsGoogle()) {
    return UnlessNotFound(
        storage.DeleteFolder({.bucket = named.bucket, .object = AsPrefix(named.object)}));
  }
  for (const Match& match : expansion.matches) {
    ASSIGN_OR_RETURN(const resource::ObjectUri uri, resource::ParseObjectUri(match.path));
    RETURN_IF_ERROR(UnlessNotFound(storage.Delete(uri)));
  }
  for (const client::SkippedFile& skipped : expansion.skipped) {
    Warning(Format("{} was not removed: {}. Name its folder, with -r and no pattern.",
                   Quoted(skipped.name), skipped.reason));
  }
  return OkStatus();
}

Status Preview(const Removal& removal) {
  const auto& [named, expansion] = removal;
  for (const Match& match : expansion.matches) RETURN_IF_ERROR(Print("Would remove " + match.path));
  if (PatternQuery(named.object)) return OkStatus();
  for (const client::SkippedFile& skipped : expansion.skipped)
    RETURN_IF_ERROR(Print("Would remove " + Printable(skipped.name)));
  return named.object.empty() ? Print("Would remove " + UriOf(named.bucket, "")) : OkStatus();
}

Status Remove(Context& context, StorageClient& storage, const StorageFlags& flags) {
  std::vector<Removal> removals;
  for (const std::string& path : flags.paths) {
    Removal& removal = removals.emplace_back();
    ASSIGN_OR_RETURN(removal.named, resource::ParseObjectUri(path));
    ASSIGN_OR_RETURN(removal.expansion, Expand(storage, path, flags.recursive));
  }
  const bool dry_run = context.Flags().dry_run;
  if (flags.recursive && !dry_run && !context.Flags().yes &&
      !Confirm(Format("Remove {} for good?", Join(flags.paths, " ")))) {
    return Aborted("Nothing was removed.");
  }
  for (const Removal& removal : removals) {
    RETURN_IF_ERROR(dry_run ? Preview(removal) : RemoveMatches(storage, removal));
    if (!dry_run && removal.named.object.empty())
      RETURN_IF_ERROR(UnlessNotFound(storage.DeleteBucket(removal.named.bucket)));
  }
  return OkStatus();
}

Status SetPrivate(bool is_private, Context& context, StorageClient& storage,
                  const StorageFlags& flags) {
  RETURN_IF_ERROR(context.RefuseDryRun());
  if (storage.IsGoogle())
    return InvalidArgument(
        "This is for a shunter service. At Google, use `gcloud storage buckets`.");
  ASSIGN_OR_RETURN(const resource::ObjectUri uri, resource::ParseObjectUri(flags.bucket));
  if (!uri.object.empty())
    return InvalidArgument("Only a whole bucket is private or shared. Give gs://{}.", uri.bucket);
  if (!flags.owner.empty()) RETURN_IF_ERROR(auth::NamedTokens::CheckName(flags.owner));
  RETURN_IF_ERROR(storage.SetPrivate(uri.bucket, is_private, flags.owner));
  Notice(Format("gs://{} is {}.", uri.bucket,
                is_private ? "private: only its owner and administrators can use it"
                           : "shared with all members"));
  return OkStatus();
}

}  // namespace

void AddStorageCommands(const Command& top) {
  const Command group = top.Subcommand("storage", "Work with gs:// paths");
  auto flags = std::make_shared<StorageFlags>();
  const auto add = [&](const std::string& name, const std::string& help, auto run) {
    Command command = group.Subcommand(name, help);
    command.Runs([flags, run](Context& context) -> StatusOr<int> {
      ASSIGN_OR_RETURN(client::Connection * connection, context.Connect());
      StorageClient storage(connection);
      RETURN_IF_ERROR(run(context, storage, *flags));
      return kExitSuccess;
    });
    return command;
  };

  const Command list = add("ls", "List buckets or objects", ListObjects);
  list.Optional("PATH", flags->paths, "gs://BUCKET/PATH, which may hold *, ** and ?");
  list.Add("-r,-R,--recursive", flags->recursive, "List all that is below");
  list.Add("-l,--long", flags->long_form, "Show sizes and times");

  const Command copy = add("cp", "Copy to, from or between buckets", Copy);
  copy.Add("PATH", flags->paths, "Sources, then the destination; - is standard input or output");
  copy.Add("-r,-R,--recursive", flags->recursive, "Copy folders");
  add("cat", "Print objects", Cat).Add("PATH", flags->paths, "gs://BUCKET/OBJECT");

  const Command remove = add("rm", "Remove objects", Remove);
  remove.Add("PATH", flags->paths, "gs://BUCKET/OBJECT, which may hold *, ** and ?");
  remove.Add("-r,-R,--recursive", flags->recursive, "Remove folders, or a whole bucket");

  for (const Command& command :
       {add("private", "Keep other members out of a bucket", std::bind_front(SetPrivate, true)),
        add("share", "Let all members use a bucket", std::bind_front(SetPrivate, false))}) {
    command.Add("BUCKET", flags->bucket, "gs://BUCKET, which is made if it is missing");
    command.Add("--owner", flags->owner, "Give it to this member; for administrators", "NAME");
  }
}

}  // namespace shunter::cli
