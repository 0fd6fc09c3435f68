#include "client/launcher/staging.h"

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
  return MountedPath(JoinPath(place, name));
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
      for (std::string* word : spec::WordsOf(pool)) *word = WithPathsReplaced(*word, replacement);
    }
    if (!named)
      inputs.Warnings().push_back(
          Format("No argument names {}. It is staged as {}.", path, staged));
  }
  return OkStatus();
}

std::string WithPathsReplaced(
    std::string_view word,
    const std::function<std::optional<std::string>(const std::string&)>& replacement) {
  constexpr std::string_view kBetween = " \t\n=,;'\"[](){}<>|@";
  const auto replaced = [&](std::string_view piece) -> std::optional<std::string> {
    return piece.empty() ? std::nullopt : replacement(std::string(piece));
  };
  // First those that may hold a space or a comma of their own.
  for (const size_t start : {size_t{0}, word.find('=') + 1}) {
    const std::string_view rest = word.substr(start);
    if (rest.find_first_of(kBetween) != std::string_view::npos && !Exists(std::string(rest)))
      continue;
    if (const auto other = replaced(rest)) return Format("{}{}", word.substr(0, start), *other);
  }
  std::string result;
  while (!word.empty()) {
    const std::string_view piece = word.substr(0, word.find_first_of(kBetween));
    result += replaced(piece).value_or(std::string(piece));
    result += word.substr(piece.size(), 1);
    word.remove_prefix(std::min(word.size(), piece.size() + 1));
  }
  return result;
}

}  // namespace shunter::launcher
