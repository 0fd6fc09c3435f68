#include "client/launcher/staging.h"

#include "api/spec/path_words.h"
#include "base/file.h"
#include "client/launcher/digest.h"
#include "client/launcher/never_packaged.h"
#include "client/launcher/source_tree.h"

namespace shunter::launcher {

StatusOr<std::string> Stage(const std::string& path, const std::string& folder, Inputs& inputs) {
  const std::string name = BaseName(AbsolutePath(path));
  Members files;
  if (IsFolder(path)) {
    ASSIGN_OR_RETURN(files, CollectFiles(path, Reach::kNamedFolder, inputs.Warnings()));
    if (files.empty()) return InvalidArgument("{} holds no file to stage.", path);
    for (Member& file : files) file.name.insert(0, name + "/");
  } else {
    ASSIGN_OR_RETURN(files.emplace_back(), Member::OfFile(name, path));
    if (IsCredentialFile(files.back()))
      inputs.Warnings().push_back(Format("{} holds credentials, and goes into a bucket.", path));
  }
  ASSIGN_OR_RETURN(const std::string hash, Digest(files));
  const std::string place = JoinPath(folder, Format("staged/{:.16}", hash));
  for (Member& file : files) {
    if (!IsUtf8(file.name)) return InvalidArgument("The name {} is not UTF-8.", Quoted(file.name));
    inputs.Add(
        {.uri = JoinPath(place, file.name), .label = file.name, .members = {std::move(file)}});
  }
  return spec::MountedPath(JoinPath(place, name));
}

Status StageFor(const Strings& paths, vertex::CustomJobSpec& spec, Inputs& inputs) {
  const std::string& output = spec::OutputOf(spec);
  const std::string folder = output.empty() ? JoinPath(inputs.Staging(), "shunter") : output;
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(const std::string staged, Stage(path, folder, inputs));
    const std::string source = AbsolutePath(path);
    bool named = false;
    const auto replacement = [&](const std::string& piece) -> std::optional<std::string> {
      const std::string meant = AbsolutePath(piece);
      // A bare word is a folder's name by chance more often than not, as in `--mode train`.
      const bool by_chance = IsFolder(source) && piece != path && !Contains(piece, "/");
      const bool within = meant == source || (meant.starts_with(source + "/") && Exists(meant));
      if (!within || by_chance) return std::nullopt;
      named = true;
      return staged + meant.substr(source.size()) + (piece.ends_with('/') ? "/" : "");
    };
    for (vertex::WorkerPoolSpec& pool : *spec.mutable_worker_pool_specs()) {
      for (std::string* word : spec::WordsOf(pool))
        *word = spec::WithPathsReplaced(*word, replacement);
    }
    if (!named)
      inputs.Warnings().push_back(
          Format("No argument names {}. It is staged as {}.", path, staged));
  }
  return OkStatus();
}

}  // namespace shunter::launcher
