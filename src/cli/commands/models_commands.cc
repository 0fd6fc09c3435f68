#include "base/file.h"
#include "cli/commands/commands.h"
#include "cli/context.h"
#include "cli/storage/storage_paths.h"
#include "cli/terminal.h"
#include "cli/views/job_files.h"
#include "cli/views/model_view.h"
#include "client/model_client.h"

namespace shunter::cli {
namespace {

using client::ModelClient;

struct ModelsFlags {
  std::string model;
  Strings models;
  std::string filter;
  Strings folder;
  std::string source;
  std::string image;
  std::string description;
  Strings aliases;
  bool removes = false;
};

// "ID@VERSION".
std::string ShortNameOf(const Json& version) { return BaseName(client::VersionedNameOf(version)); }

Status ListModels(Context& context, ModelClient& api, const ModelsFlags& flags) {
  ASSIGN_OR_RETURN(const std::vector<Json> models, api.List(flags.filter));
  if (context.Flags().json) return Print(DumpJson(models, 2));
  if (!models.empty()) return PrintModels(models);
  Notice("No models in this project and region.");
  return OkStatus();
}

Status DescribeModel(Context& context, ModelClient& api, const ModelsFlags& flags) {
  ASSIGN_OR_RETURN(Json model, api.Find(flags.model));
  ASSIGN_OR_RETURN(std::vector<Json> versions, api.VersionsOf(model));
  ASSIGN_OR_RETURN(model["evaluations"], api.EvaluationsOf(model));
  ASSIGN_OR_RETURN(model["files"], api.FilesOf(model));
  model["versions"] = std::move(versions);
  return context.Flags().json ? Print(DumpJson(model, 2)) : PrintModel(model);
}

Status UploadModel(Context& context, ModelClient& api, const ModelsFlags& flags) {
  if (!IsObjectUri(flags.source)) {
    return InvalidArgument(
        "{} is not a gs:// folder. `shunter storage cp -r` puts one in a bucket.",
        Quoted(flags.source));
  }
  const StatusOr<Json> earlier = api.Find(flags.model);
  RETURN_IF_ERROR(UnlessNotFound(earlier.status()));
  Json model = {{"displayName", flags.model},
                {"artifactUri", flags.source},
                {"versionDescription", flags.description},
                {"versionAliases", flags.aliases}};
  const std::optional<Strings>& command = context.Flags().command;
  if (command || !flags.image.empty()) {
    model["containerSpec"] = {{"imageUri", flags.image.empty() ? "host" : flags.image},
                              {"command", command.value_or(Strings())}};
  } else if (earlier.ok() && earlier->contains("containerSpec")) {
    model["containerSpec"] = earlier->at("containerSpec");
  }
  const Json request = earlier.ok() ? Json{{"parentModel", earlier->at("name")}, {"model", model}}
                                    : Json{{"modelId", flags.model}, {"model", model}};
  if (context.Flags().dry_run) return Print(DumpJson(request, 2));
  ASSIGN_OR_RETURN(const Json version, api.Upload(request));
  return Print(context.Flags().json ? DumpJson(version, 2) : ShortNameOf(version));
}

Status AliasVersion(Context& context, ModelClient& api, const ModelsFlags& flags) {
  RETURN_IF_ERROR(context.RefuseDryRun());
  ASSIGN_OR_RETURN(const Json version, api.Find(flags.model));
  Strings changes;
  for (const std::string& alias : flags.aliases)
    changes.push_back((flags.removes ? "-" : "") + alias);
  ASSIGN_OR_RETURN(const Json changed, api.MergeAliases(version, changes));
  return context.Flags().json ? Print(DumpJson(changed, 2)) : OkStatus();
}

Status DownloadModel(Context& context, ModelClient& api, const ModelsFlags& flags) {
  if (flags.folder.size() > 1) return InvalidArgument("Give one model, and at most one folder.");
  ASSIGN_OR_RETURN(const Json version, api.Find(flags.model));
  ASSIGN_OR_RETURN(const std::string files, api.FilesOf(version));
  if (files.empty()) return NotFound("{} has no files.", ShortNameOf(version));
  const std::string folder = flags.folder.empty() ? ShortNameOf(version) : flags.folder[0];
  // A mixture of two versions' files would pass for one.
  if (Exists(folder) && !ListFolder(folder).value_or(Strings{""}).empty())
    return InvalidArgument("{} is already there. Name a new folder, or an empty one.", folder);
  ASSIGN_OR_RETURN(client::Connection * connection, context.Connect());
  client::StorageClient storage(connection);
  RETURN_IF_ERROR(CopyContents(storage, files, folder, context.Flags().dry_run));
  if (!context.Flags().dry_run)
    Notice(Printable(Format("The files of {} are in {}.", ShortNameOf(version), folder)));
  return OkStatus();
}

Status DeleteModels(Context& context, ModelClient& api, const ModelsFlags& flags) {
  std::vector<Json> found;
  Strings names;
  for (const std::string& reference : flags.models) {
    ASSIGN_OR_RETURN(const Json& one = found.emplace_back(), api.Find(reference));
    names.push_back(Contains(reference, "@")
                        ? ShortNameOf(one)
                        : "all versions of " + BaseName(JsonString(one, "name")));
  }
  if (context.Flags().dry_run) return Print(Format("Would delete {}.", Join(names, ", ")));
  if (!context.Flags().yes &&
      !Confirm(Format("Delete {}, with the registry's copy of the files?", Join(names, ", "))))
    return absl::CancelledError("Nothing was deleted.");
  for (size_t i = 0; i < found.size(); ++i) {
    RETURN_IF_ERROR(Contains(flags.models[i], "@") ? api.DeleteVersion(found[i])
                                                   : api.DeleteModel(found[i]));
  }
  return OkStatus();
}

}  // namespace

void AddModelsCommands(const Command& top) {
  const Command group = top.Subcommand("models", "List, register, download and delete models");
  auto flags = std::make_shared<ModelsFlags>();
  const auto add = [&](const std::string& name, const std::string& help, auto run) {
    Command command = group.Subcommand(name, help);
    command.Runs([flags, run](Context& context) -> StatusOr<int> {
      ASSIGN_OR_RETURN(client::Connection * connection, context.Connect());
      ASSIGN_OR_RETURN(const std::string parent, context.Parent());
      ModelClient api(connection, parent);
      RETURN_IF_ERROR(run(context, api, *flags));
      return kExitSuccess;
    });
    return command;
  };
  const std::string one = "A model's id or display name, which may end in @VERSION or @ALIAS";
  add("list", "List models, newest first", ListModels)
      .Add("--filter", flags->filter, "As in labels.team=vision", "FILTER");
  add("describe", "Show a model, with its versions, aliases and evaluations", DescribeModel)
      .Add("MODEL", flags->model, one);

  const Command upload =
      add("upload", "Register a folder as a model, or as its next version; a server follows --",
          UploadModel);
  upload.Add("MODEL", flags->model, "The model's id");
  upload.Add("FOLDER", flags->source, "The gs:// folder of its files");
  upload.Add("--image", flags->image, "The image that serves it (default host)", "IMAGE");
  upload.Add("--alias", flags->aliases, "An alias for the version, such as default", "ALIAS");
  upload.Add("--description", flags->description, "What is new in this version", "TEXT");

  const Command alias = add("alias", "Give a version aliases, which others lose", AliasVersion);
  alias.Add("MODEL", flags->model, one);
  alias.Add("ALIAS", flags->aliases, "Such as default or stable");
  alias.Add("--remove", flags->removes, "Take them away instead");

  const Command download = add("download", "Fetch a version's files", DownloadModel);
  download.Add("MODEL", flags->model, one);
  download.Optional("DIR", flags->folder, "A new folder (default ID@VERSION)");
  add("delete", "Delete models, or single versions", DeleteModels)
      .Add("MODEL", flags->models, "A model, or MODEL@VERSION");
}

}  // namespace shunter::cli
