#include "cli/launch/launch_plan.h"

#include <algorithm>
#include "api/auth/named_tokens.h"
#include "api/spec/owners.h"

#include "api/spec/accelerator_presets.h"
#include "api/spec/any_job.h"
#include "api/spec/check_rental.h"
#include "api/spec/legacy_job.h"
#include "api/spec/process_group.h"
#include "api/spec/rerun.h"
#include "base/file.h"
#include "cli/launch/drafts.h"
#include "cli/launch/job_credentials.h"
#include "client/launcher/code_record.h"
#include "client/launcher/default_images.h"
#include "client/launcher/lone_replicas.h"
#include "client/launcher/moving.h"
#include "client/launcher/packages.h"
#include "client/launcher/recipe_template.h"
#include "client/launcher/staging.h"
#include "client/launcher/vertex_launch.h"
#include "client/logins.h"
#include "services/jobs/vertex_variables.h"

namespace shunter::cli {
namespace {

// `train` for `python train.py`.
std::string NameOfCommand(const Strings& command) {
  const auto script = std::ranges::find_if(command, [](const std::string& word) {
    return word.ends_with(".py") && !Contains(word, " ");
  });
  return DefaultNameFor(script == command.end() ? command[0] : *script);
}

StatusOr<std::string> StagingOf(const Context& context, const Config& config,
                                const LaunchFlags& flags) {
  std::string staging = flags.staging.empty() ? config.bucket() : flags.staging;
  // At Google a bucket that the user has is better than a new one.
  if (const auto output = resource::ParseObjectUri(flags.job.output);
      output.ok() && context.IsVertex() && flags.staging.empty() &&
      config.vertex().bucket().empty())
    staging = output->bucket;
  if (!staging.starts_with("gs://")) staging.insert(0, "gs://");
  while (staging.ends_with('/')) staging.pop_back();
  RETURN_IF_ERROR(resource::ParseObjectUri(staging).status());
  return staging;
}

// On a team's service, a folder for packages that no other member can change. Otherwise "".
std::string GuardedCodeFolder(const Context& context, const LaunchFlags& flags) {
  if (context.IsVertex() || !flags.staging.empty()) return "";
  std::string member;
  if (!context.IsLocal()) {
    const auto login = client::LoadLogin(context.Flags().target).value_or(client::Login());
    member = auth::NamedTokens::NameIn(login.token);
  } else if (auth::NamedTokens(context.State().NamedTokens()).List().empty()) {
    return "";
  }
  return Format("gs://{}/{}", spec::kCodeBucket, spec::CodeFolderOf(member));
}

// The folders of this machine from which the packaged code can import.
Strings ImportRootsOf(const launcher::Code& code, const launcher::CodeOptions& options) {
  Strings roots = {code.folder, JoinPath(code.folder, "src")};
  for (const std::string& folder : code.import_folders)
    roots.push_back(JoinPath(code.folder, folder));
  for (const std::string& folder : options.extra_folders)
    roots.push_back(ParentOf(AbsolutePath(folder)));
  return roots;
}

class Planner {
 public:
  Planner(Context* context, const Config* config, LaunchFlags flags, std::string staging)
      : context_(context),
        config_(config),
        flags_(std::move(flags)),
        arguments_(flags_.trainer_flags.value_or(context->Flags().command.value_or(Strings()))),
        plan_{.source = "the job",
              .inputs = launcher::Inputs(std::move(staging), GuardedCodeFolder(*context, flags_))} {
  }

  StatusOr<LaunchPlan> Run(Nanos now) {
    RETURN_IF_ERROR(SortSources());
    RETURN_IF_ERROR(flags_.recipe ? Cook(*flags_.recipe, now) : Begin());
    spec::JobDraft& draft = plan_.draft;
    if (!draft.is_job) return std::move(plan_);
    if (!flags_.code.path.empty()) RETURN_IF_ERROR(AddCode());
    const spec::MachineTable machines(*config_);
    MarkUnnamedMachine();
    RETURN_IF_ERROR(flags_.job.ApplyTo(draft, machines));
    RETURN_IF_ERROR(launcher::StageFor(flags_.staged, Spec(), plan_.inputs));
    AddPackagesVariables();
    if (context_->IsLocal())
      RETURN_IF_ERROR(launcher::RecordWorkingFolder(draft.job, plan_.inputs));
    WarnOfFilesLeftBehind();
    if (!flags_.code.path.empty() && !flags_.recipe) spec::AskForGroup(draft.job.common);
    RETURN_IF_ERROR(launcher::CheckReplicasFormGroup(draft.job.common, program_, import_roots_));
    if (context_->IsVertex()) RETURN_IF_ERROR(FitToVertex());
    spec::Complete(draft, default_name_, machines);
    // GPUs that a flag names for one's own machine are rented from nobody.
    if (context_->IsVertex() || !flags_.job_file.empty()) {
      spec::CheckRental(
          context_->IsVertex() ? spec::Destination::kVertex : spec::Destination::kOwnMachines,
          draft);
    }
    if (flags_.job_file.empty()) {
      for (spec::Diagnostic& diagnostic : draft.diagnostics) diagnostic.line = 0;
    }
    return std::move(plan_);
  }

 private:
  vertex::CustomJobSpec& Spec() { return *plan_.draft.job.common.mutable_job_spec(); }

  // Whether a --set names a field with `word` in its path.
  bool Sets(std::string_view word) const {
    return std::ranges::any_of(flags_.job.assignments, [&](const std::string& assignment) {
      return Contains(ToLower(ReplaceAll(Cut(assignment, "=").first, "_", "")), word);
    });
  }

  Status FitToVertex() {
    spec::JobDraft& draft = plan_.draft;
    RETURN_IF_ERROR(spec::RefuseResumingOnVertex(draft));
    if (draft.kind == spec::JobDraft::Kind::kLegacy && flags_.job.image.empty())
      RETURN_IF_ERROR(launcher::ReplaceRuntimeImages(draft.job, plan_.inputs));
    RETURN_IF_ERROR(launcher::ChooseImages(frameworks_, config_->region(), draft.job));
    if (!flags_.job.accelerator.empty() && spec::ChooseFlexStartIfNeeded(Spec())) {
      plan_.inputs.Warnings().emplace_back(
          "Google does not rent fewer than 8 H100s on demand, so the job gets the strategy "
          "FLEX_START, and waits up to a day for them. --set scheduling.strategy names another.");
    }
    RETURN_IF_ERROR(launcher::FitToVertex(context_->State(), draft.job, plan_.inputs));
    return launcher::CarryLaunchToVertex(draft.job, plan_.inputs);
  }

  void MarkUnnamedMachine() {
    auto& labels = *plan_.draft.job.common.mutable_labels();
    const std::string label(spec::kAnyMachineLabel);
    if (!flags_.job.machine_type.empty() || Sets("machinetype") || context_->IsVertex()) {
      labels.erase(label);
    } else if (flags_.job_file.empty() && plan_.draft.kind != spec::JobDraft::Kind::kLegacy &&
               !Spec().worker_pool_specs().empty() &&
               Spec().worker_pool_specs(0).machine_spec().machine_type() == kDefaultMachine) {
      labels[label] = "true";
    }
  }

  Status SortSources() {
    launcher::CodeOptions& code = flags_.code;
    if (flags_.sources.size() > 1) {
      return InvalidArgument(
          "Give one job file, script or folder. A program's own arguments go "
          "after --, as in `shunter run train.py -- --epochs 3`.");
    }
    const bool has_file = !flags_.sources.empty() && !launcher::IsCode(flags_.sources[0]);
    if (has_file && !flags_.job_file.empty())
      return InvalidArgument("With --config, name a script or a folder, not {}.",
                             flags_.sources[0]);
    if (!flags_.sources.empty()) (has_file ? flags_.job_file : code.path) = flags_.sources[0];
    if (code.path.empty() && !code.module.empty() && !flags_.recipe) code.path = ".";
    if (flags_.recipe && !flags_.job_file.empty())
      return InvalidArgument(
          "Give a recipe or a job file, not both. --set changes a recipe's job.");
    if (code.path.empty() && code.HasAdditions()) {
      return InvalidArgument(
          "--requirements, --extra, --extra-dir and --extra-package go with a script or a folder.");
    }
    if (!IsUtf8(Join(arguments_, " ")) || !IsUtf8(Join(flags_.staged, " ") + flags_.staging))
      return InvalidArgument("An argument is not UTF-8, which the API requires.");
    return OkStatus();
  }

  Status Begin() {
    const bool has_code = !flags_.code.path.empty();
    const bool has_command = context_->Flags().command || flags_.trainer_flags;
    if (!has_code && flags_.job_file.empty() != has_command) {
      return InvalidArgument(
          "Give one job file, or a script or a folder, or a whole command after --, as in `shunter "
          "run -- python3 train.py`.");
    }
    if (!flags_.job_file.empty()) {
      plan_.source = flags_.job_file;
      default_name_ = DefaultNameFor(flags_.job_file);
      ASSIGN_OR_RETURN(plan_.draft, ReadDraft(flags_.job_file, flags_.job));
      if (flags_.job.output.empty() && !Sets("output")) spec::RenewGeneratedOutput(plan_.draft.job);
      return OkStatus();
    }
    Json task = {{"pythonPackageSpec", Json::object()}};
    if (!has_code && flags_.trainer_flags) {
      task = {{"containerSpec", {{"args", arguments_}}}};
    } else if (!has_code) {
      const std::string folder = AbsolutePath(".");
      if (arguments_.empty()) return InvalidArgument("Give a command after --.");
      if (!IsUtf8(folder))
        return InvalidArgument("The current folder's name is not UTF-8, which the API requires.");
      const Json variable = {{"name", spec::kWorkingFolderVariable},
                             {"value", jobs::EscapeReferences(folder)}};
      task = {{"containerSpec",
               {{"imageUri", ConfiguredImage().value_or(std::string(spec::kHostImage))},
                {"command", arguments_},
                {"env", Json::array({variable})}}}};
      // A team's machine does not have this folder.
      if (!context_->IsLocal() && !context_->IsVertex()) task["containerSpec"].erase("env");
      default_name_ = NameOfCommand(arguments_);
      if (arguments_.size() > 1) program_ = arguments_[1];
    }
    plan_.draft = NewDraft(task, plan_.inputs.Staging(), flags_.job);
    return OkStatus();
  }

  std::optional<std::string> ConfiguredImage() const {
    if (!context_->IsVertex() || config_->vertex().image().empty()) return std::nullopt;
    return config_->vertex().image();
  }

  Status Cook(const launcher::Recipe& recipe, Nanos now) {
    if (flags_.job.image.empty()) flags_.job.image = ConfiguredImage().value_or("");
    launcher::Values values = ValuesOf(flags_.job);
    spec::Accelerator accelerator;
    if (!flags_.job.accelerator.empty()) {
      ASSIGN_OR_RETURN(accelerator, spec::ParseAccelerator(flags_.job.accelerator));
    }
    const bool has_one = accelerator.count > 0;
    // Recipes tell a GPU from a TPU by the start of its name.
    const std::string type = accelerator.own_gpu.empty()
                                 ? vertex::AcceleratorType_Name(accelerator.type)
                                 : "NVIDIA_" + ToUpper(accelerator.own_gpu);
    for (const auto& [name, value] :
         StringMap{{"accelerator-type", has_one ? type : ""},
                   {"accelerator-count", has_one ? std::to_string(accelerator.count) : ""},
                   {"code", flags_.code.path},
                   {"module", flags_.code.module},
                   {"cwd", jobs::EscapeReferences(AbsolutePath("."))},
                   {"staging", plan_.inputs.Staging()},
                   {"project", config_->project()},
                   {"region", config_->region()},
                   {"now", std::to_string(now / kSecond)}})
      values[name] = value.empty() ? Strings() : Strings{value};
    values["args"] = std::exchange(arguments_, {});
    for (auto& [name, given] : flags_.of_recipe.Given()) values[name] = given;
    RETURN_IF_ERROR(recipe.Settle(values));
    ASSIGN_OR_RETURN(launcher::Cooked cooked,
                     launcher::Cook(recipe, std::move(values), plan_.inputs));
    RETURN_IF_ERROR(Override(cooked.flags, flags_.job));
    plan_.source = recipe.source;
    plan_.draft = spec::ReadJobDocument(std::move(cooked.job), flags_.job.assignments);
    default_name_ = DefaultNameFor(flags_.recipe_name);
    return OkStatus();
  }

  Status AddCode() {
    ASSIGN_OR_RETURN(launcher::Code code,
                     launcher::Code::Find(flags_.code, plan_.inputs.Warnings()));
    auto& pools = *Spec().mutable_worker_pool_specs();
    // A job file may name the module.
    if (!pools.empty() && IsFolder(flags_.code.path) && flags_.code.module.empty() &&
        !pools[0].python_package_spec().python_module().empty())
      code.module = pools[0].python_package_spec().python_module();
    if (code.module.empty()) return code.why_no_module;
    for (launcher::Members* files : {&code.files, &code.extra_files}) {
      LeaveOutCredentials(flags_.job.env_files, *files);
      for (const launcher::Member& file : *files) packaged_.append(file.name).push_back('\0');
    }
    start_folder_ = code.start_folder;
    program_ = code.ProgramFile();
    import_roots_ = ImportRootsOf(code, flags_.code);
    launcher::RecordRevision(code.folder, plan_.draft.job, plan_.inputs);
    const std::string module = code.module;
    const std::string image = ConfiguredImage().value_or(
        std::string(context_->IsVertex() ? launcher::kImageToChoose : spec::kHostImage));
    Strings uris;
    if (image == launcher::kImageToChoose && flags_.job.image.empty() && !pools.empty() &&
        spec::ImageOf(pools[0]).empty()) {
      frameworks_ = launcher::FrameworksIn(code.files);
      ASSIGN_OR_RETURN(uris,
                       launcher::AddUnlistedPyTorch(frameworks_, code.requirements, plan_.inputs));
    }
    ASSIGN_OR_RETURN(const Strings own, launcher::AddPackages(std::move(code), plan_.inputs));
    uris.insert(uris.end(), own.begin(), own.end());
    for (vertex::WorkerPoolSpec& pool : pools) {
      if (&pool == &pools.Get(0) || (pool.replica_count() > 0 && !spec::IsReducerPool(pool)))
        launcher::RunPackages(uris, module, arguments_, image, pool);
    }
    default_name_ = DefaultNameFor(AbsolutePath(flags_.code.path));
    return OkStatus();
  }

  void AddPackagesVariables() {
    for (vertex::WorkerPoolSpec& pool : *Spec().mutable_worker_pool_specs()) {
      for (const auto& [name, value] : plan_.inputs.Variables()) {
        if (pool.has_python_package_spec() && spec::VariableOf(pool, name).empty())
          spec::SetVariable(pool, name, jobs::EscapeReferences(value));
      }
    }
  }

  // People expect a relative path to name their own file, and in a replica it does not.
  void WarnOfFilesLeftBehind() {
    if (Spec().worker_pool_specs().empty()) return;
    const vertex::WorkerPoolSpec& pool = Spec().worker_pool_specs(0);
    if (!spec::VariableOf(pool, spec::kWorkingFolderVariable).empty() && !context_->IsVertex())
      return;
    const bool has_code = !flags_.code.path.empty();
    for (const std::string& word : spec::CommandOf(pool)) {
      const std::string path(Contains(word, "=") ? Cut(word, "=").second : word);
      const bool is_script = path.ends_with(".py") || path.ends_with(".sh");
      if (path.starts_with('/') || !Exists(path) || IsFolder(path) || !(has_code || is_script) ||
          Contains(packaged_,
                   '\0' + AbsolutePath(Format("/{}/{}", start_folder_, path)).substr(1) + '\0'))
        continue;
      plan_.inputs.Warnings().push_back(
          has_code || context_->IsVertex()
              ? Format("The job will not have {0} by that path. Add --stage {0}.", path)
              : Format("{} is in this folder, but replicas start in an empty one. Add --env "
                       "{}=\"$PWD\" to start them here.",
                       path, spec::kWorkingFolderVariable));
    }
  }

  Context* context_;
  const Config* config_;
  LaunchFlags flags_;
  // What followed `--`, until a recipe takes it.
  Strings arguments_;
  LaunchPlan plan_;
  std::string default_name_ = "job";
  std::string start_folder_;
  // The file of this machine that the job starts, if that is known.
  std::string program_;
  Strings import_roots_;
  // Those that the code imports, if it is to get a default image.
  Strings frameworks_;
  // The names of the packaged files, each between NULs. A set of thousands takes longer to make
  // than it saves.
  std::string packaged_ = std::string(1, '\0');
};

}  // namespace

void DeclareCodeFlags(const Command& command, launcher::CodeOptions& code) {
  command.Add("-m,--module", code.module, "The module to run, as in trainer.task", "NAME");
  command.Add(
      "--requirements", code.requirements,
      "A requirements or lock file in place of the project's, or more, as in torch==2.4,tqdm",
      "FILE|LIST");
  command.Add("--extra", code.extras, "An extra or a dependency group of the project", "NAME");
  command.Add("--extra-dir", code.extra_folders, "Another folder to package", "DIR");
  command.Add("--extra-package", code.extra_packages,
              "A wheel, archive or project to install first", "PATH");
}

void LaunchFlags::DeclareFilesOn(const Command& command) {
  DeclareCodeFlags(command, code);
  command.Add("--stage", staged, "Copy a file for the job, and rewrite the arguments that name it",
              "PATH");
  command.Add("--staging-bucket", staging, "Where packages and output go by default", "gs://...");
}

Status LaunchFlags::DeclareOn(const Command& command) {
  command.Optional("SOURCE", sources,
                   "A job file, a pipeline, a script or a folder; or give `-- COMMAND...`");
  job.DeclareOn(command);
  const Command section = command.InSection("Code and files");
  DeclareFilesOn(section);
  section.Add("--config", job_file, "A job file to run the code with", "FILE");
  section.Add("--recipe", recipe_name, "Make the job by a recipe; with --help, show its flags",
              "NAME");
  return recipe ? of_recipe.DeclareOn(command, *recipe) : OkStatus();
}

StatusOr<std::string> StagingFolder(Context& context, const LaunchFlags& flags) {
  ASSIGN_OR_RETURN(const Config* config, context.Settings());
  return StagingOf(context, *config, flags);
}

StatusOr<LaunchPlan> PlanLaunch(Context& context, const LaunchFlags& flags, Nanos now) {
  ASSIGN_OR_RETURN(const Config* config, context.Settings());
  ASSIGN_OR_RETURN(std::string staging, StagingOf(context, *config, flags));
  return Planner(&context, config, flags, std::move(staging)).Run(now);
}

}  // namespace shunter::cli
