#include "executor/engine/image_config.h"

#include "executor/engine/tool.h"

namespace shunter::executor {

ImageConfig ImageConfig::From(std::string digest, const Json& config) {
  return {.digest = std::move(digest),
          .entrypoint = StringsIn(JsonField(config, "Entrypoint")),
          .default_arguments = StringsIn(JsonField(config, "Cmd"))};
}

StatusOr<Strings> ImageConfig::WordsBefore(const node::Replica& replica) const {
  if (!replica.uses_entrypoint) return Strings();
  Strings words = entrypoint;
  if (replica.command.empty()) Append(words, default_arguments);
  if (words.empty() && replica.command.empty()) {
    return FailedPrecondition(
        "The image {} has no ENTRYPOINT and no CMD. Give the program in containerSpec.command.",
        replica.image);
  }
  return words;
}

Strings StringsIn(const Json& list) {
  Strings words;
  for (const Json& word : list) {
    if (word.is_string()) words.push_back(word);
  }
  return words;
}

}  // namespace shunter::executor
