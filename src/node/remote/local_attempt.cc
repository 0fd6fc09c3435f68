#include "node/remote/local_attempt.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/crypto.h"
#include "net/address.h"
#include "node/supervisor/log_file.h"

namespace shunter::remote {
namespace {

std::string CopyOfProgramFolder(const std::string& folder, const MachineFolder& machine) {
  return JoinPath(machine.Programs(), Sha256(folder).substr(0, 16));
}

// Changes the service's folders, in the gang and in what names them, to this machine's.
Status MoveFolders(const MachineFolder& machine, node::Replica& replica, node::AttemptSpec& spec) {
  StringMap moves;
  for (std::string& folder : spec.gang.program_folders) {
    const std::string copy = CopyOfProgramFolder(folder, machine);
    moves[std::exchange(folder, copy)] = copy;
  }
  for (std::string& folder : spec.gang.output_folders)
    moves[std::exchange(folder, machine.Output())] = machine.Output();
  const auto follow = [&](std::string& path) {
    for (const auto& [from, to] : moves) {
      if (path.starts_with(from)) return static_cast<void>(path.replace(0, from.size(), to));
    }
  };
  follow(replica.library_folder);
  std::ranges::for_each(replica.command, follow);
  const std::string file = spec.Folder().VariablesOf(replica.name);
  ASSIGN_OR_RETURN(const std::string text, ReadFile(file));
  ASSIGN_OR_RETURN(StringMap variables, ParseJsonAs<StringMap>(text));
  for (auto& [name, value] : variables) follow(value);
  return WriteFile(file, DumpJson(variables));
}

// The job may have gone on elsewhere since, so what an earlier attempt left here is not resumed.
Status SetAsideEarlierFiles(const node::AttemptSpec& spec, const std::string& replica,
                            const MachineFolder& machine) {
  const std::string own = JoinPath(spec.gang.work_folder, replica);
  if (PathsIn(own).empty()) return OkStatus();
  ASSIGN_OR_RETURN(const std::string rescued, machine.Rescue(own));
  Warn(spec, replica,
       Format("An earlier attempt left its working folder on this machine. It is now {}, and this "
              "attempt starts from the files that were saved.",
              rescued));
  return OkStatus();
}

}  // namespace

StatusOr<node::AttemptSpec> LayOutAttempt(const Ticket& ticket, const Welcome& welcome,
                                          const MachineFolder& machine,
                                          const std::string& own_address) {
  const node::AttemptFolder folder(JoinPath(machine.Own(), ticket.attempt));
  for (const std::string& part :
       {folder.Statuses(), folder.Claims(), folder.Variables(), folder.ShellsOf(welcome.replica)})
    RETURN_IF_ERROR(MakeFolders(part));
  for (const auto& [name, content] : welcome.files)
    RETURN_IF_ERROR(WriteFile(JoinPath(folder.Path(), name), content));
  RETURN_IF_ERROR(WriteFile(JoinPath(machine.Endpoint(), node::kEndpointAddress), ticket.address));
  ASSIGN_OR_RETURN(node::AttemptSpec spec, node::LoadAttemptSpec(folder));
  const auto replica = std::ranges::find(spec.gang.replicas, welcome.replica, &node::Replica::name);
  if (replica == spec.gang.replicas.end()) return node::DamagedFile(folder.SpecFile());

  spec.remote = true;
  if (!NamesLoopback(own_address) && !Contains(own_address, ":")) spec.own_address = own_address;
  // Not /proc/self/exe, since a neighbour that fetched the program too may have replaced the file.
  spec.program = program_invocation_name;
  spec.buckets_folder = replica->image.empty() ? machine.MountPoint() : "/gcs";
  spec.buckets_check_access = true;
  spec.environments_folder = machine.Environments();
  spec.endpoint_folder = machine.Endpoint();
  // What is below these is not taken for the replica's working files.
  spec.binds = {{.source = spec.buckets_folder, .target = "/gcs"},
                {.source = machine.Root(), .target = machine.Root()}};
  spec.gang.confinement.hidden_folders.push_back(machine.Root());
  spec.gang.log_folder = machine.Logs();
  spec.gang.work_folder = JoinPath(machine.WorkFolders(), BaseName(spec.gang.work_folder));
  // Public buckets come through the service like the rest.
  spec.gang.mounts.clear();
  RETURN_IF_ERROR(MoveFolders(machine, *replica, spec));
  RETURN_IF_ERROR(MakeFolders(spec.EnvironmentsOf(*replica)));
  RETURN_IF_ERROR(SetAsideEarlierFiles(spec, replica->name, machine));
  RETURN_IF_ERROR(MakeFolders(spec.gang.work_folder));
  if (std::string& asked = replica->working_folder;
      replica->image.empty() && asked.starts_with('/') && !asked.starts_with("/gcs/") &&
      !IsFolder(asked)) {
    Warn(spec, replica->name,
         Format("This machine has no folder {}, so the command starts in an empty one. "
                "`shunter run SCRIPT` sends the project along.",
                std::exchange(asked, "")));
  }
  RETURN_IF_ERROR(node::WriteAttemptSpec(spec));
  return spec;
}

StatusOr<std::string> FetchProgram(const Program& program, const MachineFolder& machine,
                                   ServiceLink& link) {
  namespace fs = std::filesystem;
  std::string path =
      JoinPath(CopyOfProgramFolder(ParentOf(program.path), machine), BaseName(program.path));
  // Beside the copy, since a program such as gcsfuse keeps its path when it is upgraded.
  const std::string stamp_file = path + ".stamp";
  const std::string stamp = DumpJson(program);
  if (std::error_code missing; ReadFile(stamp_file).value_or("") == stamp &&
                               std::cmp_equal(fs::file_size(path, missing), program.size))
    return path;
  ASSIGN_OR_RETURN(const std::string content, link.Call("fetch", program));
  RETURN_IF_ERROR(MakeFolders(ParentOf(path)));
  RETURN_IF_ERROR(ReplaceFile(path, content, Durability::kSurvivesPowerLoss, 0755));
  RETURN_IF_ERROR(ReplaceFile(stamp_file, stamp, Durability::kSurvivesProcess));
  return path;
}

void Warn(const node::AttemptSpec& spec, const std::string& replica, std::string_view text) {
  StatusOr<supervisor::LogWriter> log = supervisor::LogWriter::Open(spec.LogOf(replica));
  LogIfError(log.ok() ? log->Write(supervisor::LogStream::kWarning, text) : log.status());
}

}  // namespace shunter::remote
