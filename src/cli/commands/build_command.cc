#include <absl/cleanup/cleanup.h>

#include "base/crypto.h"
#include "base/file.h"
#include "base/process.h"
#include "cli/commands/commands.h"
#include "cli/launch/launch_plan.h"
#include "cli/terminal.h"
#include "client/launcher/image.h"

namespace shunter::cli {
namespace {

struct BuildFlags {
  Strings sources;
  launcher::CodeOptions code;
  launcher::BuildOrder order;
  std::string base;
  bool push = false;
};

Status CheckNames(const BuildFlags& flags) {
  if (flags.sources.size() > 1) return InvalidArgument("Give one folder, script or Dockerfile.");
  if (flags.order.tags.empty()) {
    return InvalidArgument(
        "Name the image, as in --tag us-docker.pkg.dev/my-project/my-repository/trainer:v1.");
  }
  for (const std::string& tag : flags.order.tags) {
    RETURN_IF_ERROR(launcher::CheckImageName(tag));
    // Otherwise it would go to Docker Hub, in public.
    if (const std::string_view host = Cut(tag, "/").first;
        flags.push && (!Contains(tag, "/") ||
                       (host != "localhost" && host.find_first_of(".:") == std::string_view::npos)))
      return InvalidArgument("{} names no registry to push to. Begin it with the registry's host.",
                             tag);
  }
  return flags.base.empty() ? OkStatus() : launcher::CheckImageName(flags.base);
}

Status UseDockerfile(const BuildFlags& flags, const std::string& source,
                     launcher::BuildOrder& order) {
  const launcher::CodeOptions& code = flags.code;
  if (source.ends_with(".py") || !code.module.empty() || code.HasAdditions())
    return InvalidArgument("A script, and the flags about code, need --base IMAGE to build on.");
  if (!Exists(source)) return InvalidArgument("There is no {}.", source);
  order.context = AbsolutePath(IsFolder(source) ? source : ParentOf(source));
  if (!IsFolder(source)) order.dockerfile = source;
  for (const char* name : {"/Dockerfile", "/Containerfile"}) {
    if (order.dockerfile.empty() && Exists(order.context + name))
      order.dockerfile = order.context + name;
  }
  if (order.dockerfile.empty()) {
    return InvalidArgument(
        "{} has no Dockerfile. Name one with --file, or an image to put the code in with --base.",
        order.context);
  }
  return Exists(order.dockerfile) ? OkStatus()
                                  : InvalidArgument("There is no {}.", order.dockerfile);
}

Status UseCode(const BuildFlags& flags, const std::string& source, const std::string& scratch,
               launcher::BuildOrder& order) {
  if (!order.dockerfile.empty()) return InvalidArgument("Give --file or --base, not both.");
  launcher::CodeOptions options = flags.code;
  options.path = source;
  Strings warnings;
  ASSIGN_OR_RETURN(const launcher::Code code, launcher::Code::Find(options, warnings));
  RETURN_IF_ERROR(MakeFolders(scratch));
  RETURN_IF_ERROR(launcher::WriteBuildContext(code, flags.base, scratch, warnings));
  if (code.module.empty())
    warnings.push_back("The image gets no entry point. " + MessageOf(code.why_no_module));
  for (const std::string& warning : warnings) Warning(Printable(warning));
  order.context = scratch;
  order.dockerfile = scratch + "/Dockerfile";
  return OkStatus();
}

StatusOr<int> Build(const Context& context, const BuildFlags& flags) {
  RETURN_IF_ERROR(CheckNames(flags));
  const std::string source = flags.sources.empty() ? "." : flags.sources[0];
  const std::string temporary = GetEnv("TMPDIR");
  const std::string scratch =
      Format("{}/shunter-build-{}", temporary.empty() ? "/tmp" : temporary, RandomHex(8));
  const absl::Cleanup remove_scratch = [&] { LogIfError(RemoveTree(scratch)); };
  launcher::BuildOrder order = flags.order;
  RETURN_IF_ERROR(flags.base.empty() ? UseDockerfile(flags, source, order)
                                     : UseCode(flags, source, scratch, order));
  const StatusOr<std::string> engine = launcher::FindEngine(order.engine);
  if (!context.Flags().dry_run || absl::IsInvalidArgument(engine.status()))
    RETURN_IF_ERROR(engine.status());
  order.engine = engine.value_or(order.engine.empty() ? "podman" : order.engine);

  std::vector<Strings> commands = {order.BuildCommand()};
  for (const std::string& tag : order.tags) {
    if (flags.push) commands.push_back(order.PushCommand(tag));
  }
  if (context.Flags().dry_run) {
    if (!flags.base.empty()) RETURN_IF_ERROR(Print(ReadFile(order.dockerfile).value_or("")));
    for (const Strings& command : commands)
      RETURN_IF_ERROR(Print("Would run " + ShellCommand(command)));
    return kExitSuccess;
  }
  for (const Strings& command : commands) RETURN_IF_ERROR(launcher::RunEngine(command));
  RETURN_IF_ERROR(Print(
      context.Flags().json
          ? DumpJson({{"tags", order.tags}, {"pushed", flags.push}, {"engine", order.engine}}, 2)
          : Join(order.tags, "\n")));
  return kExitSuccess;
}

}  // namespace

void AddBuildCommand(const Command& top) {
  const Command command =
      top.Subcommand("build", "Build an image with podman or docker, and push it");
  auto flags = std::make_shared<BuildFlags>();
  command.Optional("SOURCE", flags->sources, "A folder (default .), a Dockerfile, or a script");
  command.Add("-t,--tag", flags->order.tags, "A name for the image", "IMAGE");
  command.Add("--push", flags->push, "Push each tag to its registry");
  command.Add("-f,--file", flags->order.dockerfile, "The Dockerfile, if it is not the folder's",
              "FILE");
  command.Add("--base", flags->base, "Use no Dockerfile: add the code to this image", "IMAGE");
  command.Add("--build-arg", flags->order.build_arguments, "For the Dockerfile's ARG",
              "NAME=VALUE");
  command.Add("--platform", flags->order.platform, "As in linux/amd64, which Vertex runs",
              "PLATFORM");
  command.Add("--engine", flags->order.engine, "Which to use (default: the first that works)",
              "podman|docker");
  DeclareCodeFlags(command.InSection("With --base"), flags->code);
  command.Runs([flags](Context& context) { return Build(context, *flags); });
}

}  // namespace shunter::cli
