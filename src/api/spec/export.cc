#include "api/spec/export.h"

#include <absl/strings/ascii.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>

#include "base/file.h"

namespace shunter::spec {
namespace {

bool CanBePlain(std::string_view text) {
  static const std::set<std::string> kWords = {"y",   "n",    "yes",   "no",  "on",
                                               "off", "true", "false", "null"};
  const bool is_flag = text.starts_with("--") && text.size() > 2 && absl::ascii_isalpha(text[2]);
  return !text.empty() && (absl::ascii_isalpha(text[0]) || text[0] == '/' || is_flag) &&
         !text.ends_with(':') && !kWords.contains(ToLower(text)) &&
         std::ranges::all_of(
             text, [](char c) { return absl::ascii_isalnum(c) || Contains("-_./:=@", {&c, 1}); });
}

void EmitText(const std::string& text, YAML::Emitter& out) {
  if (!CanBePlain(text)) out << YAML::DoubleQuoted;
  out << text;
}

void Emit(const Json& value, YAML::Emitter& out) {
  if (value.is_string()) return EmitText(value.get<std::string>(), out);
  if (value.is_structured() && value.empty()) out << YAML::Flow;
  if (value.is_array()) {
    out << YAML::BeginSeq;
    for (const Json& item : value) Emit(item, out);
    out << YAML::EndSeq;
  } else if (value.is_object()) {
    out << YAML::BeginMap;
    for (const auto& item : value.items()) {
      EmitText(item.key(), out);
      Emit(item.value(), out);
    }
    out << YAML::EndMap;
  } else {
    // To a reader of YAML 1.1, such as gcloud, 1e-05 is text.
    const std::string text = DumpJson(value);
    const bool lacks_point = value.is_number_float() && !Contains(text, ".");
    out << (lacks_point ? ReplaceAll(text, "e", ".0e") : text);
  }
}

}  // namespace

Json Exported(AnyJob job) {
  auto& labels = *job.common.mutable_labels();
  labels.erase(std::string(kTuningJobLabel));
  labels.erase(std::string(kSubmissionLabel));
  labels.erase(std::string(kSubmitterLabel));
  labels.erase(std::string(kCancellerLabel));
  if (job.tuning && !job.common.name().empty())
    labels.insert({std::string(kSeedLabel), BaseName(job.common.name())});
  const Json whole = ParseJsonObject(job.ToJson()).value_or(Json::object());
  Json file = Json::object();
  for (const char* field :
       {"displayName", "labels", "encryptionSpec", "jobSpec", "trialJobSpec", "studySpec",
        "maxTrialCount", "parallelTrialCount", "maxFailedTrialCount", "nasJobSpec"}) {
    if (whole.contains(field)) file[field] = whole[field];
  }
  return file;
}

std::string ToYaml(const Json& value) {
  YAML::Emitter out;
  Emit(value, out);
  // yaml-cpp leaves these bare in their quotes, where other readers refuse or change them.
  return ReplaceAll(ReplaceAll(ReplaceAll(out.c_str(), "\x7F", "\\x7F"), "\u2028", "\\u2028"),
                    "\u2029", "\\u2029");
}

}  // namespace shunter::spec
