#include "node/attempt_spec.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/json.h"
#include "node/python/python_environment.h"

namespace shunter::node {

// A later version of the service reads these for the attempts that it takes over: only add fields.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(PythonSetup, packages, disposable, run, version,
                                                installs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Resources, machine_type, cpus, memory_mib,
                                                accelerator, gpus, tpu_chips, tpu_topology, mapped,
                                                partition, device, slurm_options, node_selector,
                                                memory_is_limit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Replica, name, hostname, image, uses_entrypoint,
                                                command, environment, library_folder, resources,
                                                gpus, working_folder, python, restart_limit,
                                                serves_others, launcher, machine)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Mount, bucket, command, environment)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Share, server, path, target, folder)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Confinement, member, is_trusted, buckets,
                                                read_only_buckets, program_path, shown_folders,
                                                hidden_folders)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Gang, replicas, files, mounts, host_network,
                                                upstream_proxy, log_folder, work_folder,
                                                kept_folder, timeout, deadline, stop_grace, secrets,
                                                output_folders, program_folders, time_limit,
                                                shared_starts, own_hostname, has_terminals, shares,
                                                machine_group, confinement)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Bind, source, target, read_only, is_file)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(AttemptSpec, engine, path, create_time, gang,
                                                program, buckets_folder, buckets_check_access,
                                                environments_folder, endpoint_folder, binds,
                                                isolation, addressing, ignores_image_folder, lane,
                                                remote, own_address)

namespace {

std::string CsvField(const std::string& text) {
  if (text.find_first_of(",\"\n") == std::string::npos) return text;
  return Format("\"{}\"", ReplaceAll(text, "\"", "\"\""));
}

// A bucket that is a link leads nowhere in an image unless its folder is there too.
std::set<std::string> LinkedBuckets(const std::string& buckets_folder) {
  std::set<std::string> folders;
  std::error_code error;
  for (const auto& bucket : std::filesystem::directory_iterator(buckets_folder, error)) {
    const std::string target = std::filesystem::read_symlink(bucket, error);
    if (target.starts_with('/') && IsFolder(target)) folders.insert(AbsolutePath(target));
  }
  return folders;
}

// A member's /gcs is a read-only folder with a place for each bucket that the member may use.
Status BindBucketsOfMember(AttemptSpec& spec, std::set<std::string>& writable) {
  const std::string places = spec.Folder().MountSources() + "/gcs";
  RETURN_IF_ERROR(MakeFolders(places, ACCESSPERMS));
  spec.binds = {{.source = places, .target = "/gcs", .read_only = true}};
  const Confinement& confinement = spec.gang.confinement;
  for (const std::string& bucket : confinement.buckets) {
    const std::string folder = JoinPath(spec.buckets_folder, bucket);
    const std::string place = JoinPath(places, bucket);
    std::error_code error;
    if (const std::string target = std::filesystem::read_symlink(folder, error); !error) {
      if (!target.starts_with('/') || !IsFolder(target)) continue;
      std::filesystem::create_symlink(target, place, error);
      writable.insert(AbsolutePath(target));
      continue;
    }
    RETURN_IF_ERROR(MakeFolders(place));
    const bool read_only = std::ranges::count(confinement.read_only_buckets, bucket) > 0;
    spec.binds.push_back({.source = folder, .target = "/gcs/" + bucket, .read_only = read_only});
  }
  return OkStatus();
}

Status AddBinds(AttemptSpec& spec) {
  const Gang& gang = spec.gang;
  std::set<std::string> writable;
  if (gang.confinement.Applies()) {
    RETURN_IF_ERROR(BindBucketsOfMember(spec, writable));
  } else {
    writable = LinkedBuckets(spec.buckets_folder);
    spec.binds = {{.source = spec.buckets_folder, .target = "/gcs"}};
  }
  writable.insert({spec.path, gang.log_folder, gang.work_folder});
  writable.insert(gang.output_folders.begin(), gang.output_folders.end());
  std::set<std::string> caches;
  for (const Replica& replica : gang.replicas) {
    if (replica.python.SharesEnvironment()) caches.insert(spec.EnvironmentsOf(replica));
  }
  writable.insert(caches.begin(), caches.end());
  std::set<std::string> readable = {ParentOf(spec.program), spec.endpoint_folder};
  readable.insert(gang.program_folders.begin(), gang.program_folders.end());

  for (const std::set<std::string>* folders : {&writable, &readable}) {
    for (const std::string& folder : *folders) {
      RETURN_IF_ERROR(MakeFolders(folder));
      spec.binds.push_back({.source = folder, .target = folder, .read_only = folders == &readable});
    }
  }
  for (const Share& share : gang.shares) {
    if (!share.folder.empty())
      spec.binds.push_back({.source = share.folder, .target = share.target});
  }
  // A service that starts again acts on these, and so would an agent outside any image.
  if (const AttemptFolder attempt = spec.Folder(); gang.confinement.Applies()) {
    for (const std::string& file :
         {attempt.SpecFile(), attempt.EngineName(), attempt.Files(), attempt.BinaryFiles()})
      spec.binds.push_back({.source = file, .target = file, .read_only = true, .is_file = true});
    for (const std::string& folder : {attempt.Variables(), attempt.Verdicts()})
      spec.binds.push_back({.source = folder, .target = folder, .read_only = true});
  }
  // Packages are installed through the first mount, and used through this one.
  for (const std::string& cache : caches)
    spec.binds.push_back({.source = cache, .target = ReadOnlyViewOf(cache), .read_only = true});
  return OkStatus();
}

}  // namespace

std::string Bind::AsMountOption() const {
  return Format("type=bind,{},{}{}", CsvField("source=" + source),
                CsvField("destination=" + target), read_only ? ",ro" : "");
}

std::vector<Group> AttemptSpec::Groups() const {
  std::vector<Group> groups;
  for (size_t index = 0; index < gang.replicas.size(); ++index) {
    const Replica& replica = gang.replicas[index];
    const Replica* last = groups.empty() ? nullptr : groups.back().like;
    if (last == nullptr || last->image != replica.image || last->resources != replica.resources ||
        last->uses_entrypoint != replica.uses_entrypoint ||
        last->command.empty() != replica.command.empty()) {
      groups.push_back({.first = index, .like = &replica});
    }
    ++groups.back().count;
  }
  return groups;
}

std::string AttemptSpec::EnvironmentsOf(const Replica& replica) const {
  // A job can change the environments that it uses, so no two members share any.
  if (gang.confinement.Applies()) {
    return Format("{}/member-{:.16}", environments_folder,
                  Sha256(Format("{} {}", gang.confinement.member, replica.image)));
  }
  if (replica.image.empty()) return environments_folder;
  return Format("{}/image-{:.16}", environments_folder, Sha256(replica.image));
}

Status StoreAttemptSpec(AttemptSpec& spec) {
  const AttemptFolder folder = spec.Folder();
  for (const std::string& part : {folder.Statuses(), folder.Claims(), folder.Verdicts(),
                                  folder.Variables(), folder.Scratch(), folder.Masks()}) {
    RETURN_IF_ERROR(MakeFolders(part));
  }
  if (!spec.IsLocal()) {
    RETURN_IF_ERROR(AddBinds(spec));
    RETURN_IF_ERROR(WriteFile(folder.EngineName(), spec.engine));
  }
  RETURN_IF_ERROR(WriteFile(folder.Files(), DumpJson(std::exchange(spec.gang.files, {}))));
  StringMap encoded = std::exchange(spec.gang.binary_files, {});
  for (auto& [name, content] : encoded) content = Base64Encode(content);
  RETURN_IF_ERROR(WriteFile(folder.BinaryFiles(), DumpJson(encoded)));
  for (Replica& replica : spec.gang.replicas) {
    RETURN_IF_ERROR(WriteFile(folder.VariablesOf(replica.name),
                              DumpJson(std::exchange(replica.environment, {}))));
  }
  return WriteAttemptSpec(spec);
}

Status WriteAttemptSpec(const AttemptSpec& spec) {
  return ReplaceFile(spec.Folder().SpecFile(), DumpJson(spec), Durability::kSurvivesProcess);
}

StatusOr<AttemptSpec> LoadAttemptSpec(const AttemptFolder& folder) {
  // In state folders of format 2, a local attempt has the same fields under another name.
  const std::string plan = folder.Path() + "/plan.json";
  // A job in an image can add files to this folder, though not remove the engine's name.
  const bool is_old = Exists(plan) && !Exists(folder.EngineName());
  ASSIGN_OR_RETURN(const std::string text, ReadFile(is_old ? plan : folder.SpecFile()));
  StatusOr<AttemptSpec> spec = ParseJsonAs<AttemptSpec>(text);
  if (spec.ok() && (!spec->path.empty() || !spec->gang.replicas.empty())) {
    spec->path = folder.Path();
    return spec;
  }
  // A power loss can leave the file's name and none of its content, before anything has run.
  if (ListFolder(folder.Claims()).value_or(Strings()).empty() && !Exists(folder.Submitted()))
    return NotFound("{} is empty.", folder.SpecFile());
  return DataLoss("{} is damaged.", folder.SpecFile());
}

}  // namespace shunter::node
