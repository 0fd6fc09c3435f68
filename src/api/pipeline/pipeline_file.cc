#include "api/pipeline/pipeline_file.h"

#include <re2/re2.h>

#include <algorithm>

#include "api/pipeline/check.h"
#include "api/pipeline/field.h"
#include "api/spec/document.h"
#include "api/spec/message_reader.h"
#include "api/spec/source_text.h"

namespace shunter::pipeline {
namespace {

using spec::Node;

constexpr size_t kMaxDiagnostics = 100;
constexpr std::string_view kHeader = "# PIPELINE DEFINITION";
// The top of a pipeline's file has one of these, and that of a job file has none.
constexpr std::array kTopFields = {"pipelineSpec",  "pipeline_spec",  "pipelineInfo",
                                   "pipeline_info", "deploymentSpec", "deployment_spec"};

// As PyYAML reads it, which both writes these files and reads them for Google's SDK. To it, 1e-5
// and 08 are text.
Json PlainScalar(const std::string& text) {
  static const RE2 kTrue("true|True|TRUE|yes|Yes|YES|on|On|ON");
  static const RE2 kFalse("false|False|FALSE|no|No|NO|off|Off|OFF");
  static const RE2 kNumber(
      R"([-+]?(0|[1-9][0-9]*)|([-+]?[0-9]+\.[0-9]*|\.[0-9]+)([eE][-+][0-9]+)?)");
  if (RE2::FullMatch(text, kTrue)) return true;
  if (RE2::FullMatch(text, kFalse)) return false;
  if (!RE2::FullMatch(text, kNumber)) return text;
  const std::optional<double> number = ParseDouble(text);
  return number ? Json(*number) : Json(text);
}

Json JsonOfNode(const Node& node, spec::Diagnostics& diagnostics) {
  if (node.kind == Node::Kind::kNull) return nullptr;
  if (node.kind == Node::Kind::kScalar)
    return node.quoted ? Json(node.text) : PlainScalar(node.text);
  Json value = node.kind == Node::Kind::kMap ? Json::object() : Json::array();
  for (const Node& child : node.children) {
    if (value.contains(child.key)) {
      diagnostics.push_back(
          {.message = Format("{} is given twice. Keep one of them.", Quoted(child.key)),
           .line = child.line});
    }
    (value.is_object() ? value[child.key] : value.emplace_back()) = JsonOfNode(child, diagnostics);
  }
  return value;
}

void NoteLines(const Node& node, const spec::Site& site, spec::Provenance& provenance) {
  constexpr size_t kMaxPathBytes = 2048;
  if (site.Path().size() > kMaxPathBytes) return;
  provenance.lines.emplace(site.Path(), node.line);
  for (size_t i = 0; i < node.children.size(); ++i) {
    const Node& child = node.children[i];
    NoteLines(child, node.kind == Node::Kind::kMap ? site.Field(child.key) : site.Item(i),
              provenance);
  }
}

void Locate(const Node& root, spec::Diagnostics& diagnostics) {
  if (diagnostics.empty()) return;
  std::ranges::stable_sort(diagnostics, {}, &spec::Diagnostic::severity);
  const size_t count = diagnostics.size();
  diagnostics.resize(std::min(count, kMaxDiagnostics));
  spec::Provenance provenance;
  NoteLines(root, {nullptr, ""}, provenance);
  for (spec::Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.line == 0) diagnostic.line = provenance.LineOf(diagnostic.path);
  }
  std::ranges::stable_sort(diagnostics, {}, &spec::Diagnostic::line);
  if (count > kMaxDiagnostics) {
    diagnostics.push_back({.severity = spec::Severity::kWarning,
                           .message = Format("{} more are not shown.", count - kMaxDiagnostics)});
  }
}

spec::Diagnostic PlatformRefusal(int line) {
  return {.path = "platformSpec",
          .message =
              "the pipeline has a platform spec, for features of Kubeflow on Kubernetes such "
              "as volumes, secrets and workspaces. Vertex AI has none of them. Remove the "
              "calls to kfp.kubernetes and any pipeline_config, and compile again.",
          .line = line};
}

// The compiler writes the platform spec as a second document.
void CutPlatformSpec(std::string& text, spec::Diagnostics& diagnostics) {
  constexpr std::string_view kStart = "\n---\nplatforms:";
  const size_t at = text.find(kStart);
  if (at == std::string::npos) return;
  const bool is_empty = Trim(std::string_view(text).substr(at + kStart.size())) == "{}";
  text.resize(at + 1);
  if (!is_empty) diagnostics.push_back(PlatformRefusal(std::ranges::count(text, '\n') + 2));
}

// Keeps what a new run takes from a PipelineJob, which may be one that a service returned.
void ReadJob(const Field& job, PipelineFile& file) {
  job.Allow({"pipelineSpec",
             "platformSpec",
             "runtimeConfig",
             "displayName",
             "labels",
             "serviceAccount",
             "network",
             "encryptionSpec",
             "reservedIpRanges",
             "pscInterfaceConfig",
             "preflightValidations",
             "name",
             "state",
             "error",
             "jobDetail",
             "createTime",
             "startTime",
             "endTime",
             "updateTime",
             "scheduleName",
             "templateUri",
             "templateMetadata"});
  if (!job["platformSpec"]["platforms"].Value().empty())
    file.diagnostics.push_back(PlatformRefusal(0));
  for (const char* name : {"displayName", "serviceAccount", "network", "encryptionSpec",
                           "reservedIpRanges", "pscInterfaceConfig", "preflightValidations"}) {
    if (job[name].Given()) file.job[name] = job[name].Value();
  }
  for (const auto& [name, value] : job["labels"].Entries()) file.job["labels"][name] = value.Text();
  const Field config = job["runtimeConfig"].Allow(
      {"gcsOutputDirectory", "failurePolicy", "parameterValues", "parameters", "inputArtifacts"});
  for (const char* name : {"gcsOutputDirectory", "failurePolicy"}) {
    if (config[name].Given()) file.job["runtimeConfig"][name] = config[name].Text();
  }
  for (const char* name : {"parameterValues", "parameters", "inputArtifacts"}) {
    if (config[name].Given()) file.job["runtimeConfig"][name] = config[name].Struct();
  }
}

void ReadTop(const Json& top, PipelineFile& file) {
  const Field whole(top, {&file.diagnostics, ""});
  const bool is_job = whole["pipelineSpec"].Given();
  if (is_job) ReadJob(whole, file);
  const Field spec = is_job ? whole["pipelineSpec"] : whole;
  // By way of a Struct, it is checked as the service will see it.
  file.job["pipelineSpec"] = ToJson(ToStruct(spec.Struct()));
  file.pipeline = CheckPipeline(file.job["pipelineSpec"], spec.Site());
}

}  // namespace

std::optional<PipelineFile> ReadPipelineFile(std::string_view bytes) {
  PipelineFile file;
  std::optional<std::string> text = spec::DecodeSource(bytes, file.diagnostics);
  if (!text) return std::nullopt;
  const bool has_header = text->starts_with(kHeader);
  const auto in_text = [&](const char* name) { return Contains(*text, name); };
  if (!has_header && std::ranges::none_of(kTopFields, in_text)) return std::nullopt;

  CutPlatformSpec(*text, file.diagnostics);
  const std::optional<Node> root = spec::ParseDocument(*text, file.diagnostics);
  if (!root) return file;
  const auto at_top = [&](const char* name) { return root->Find(name) != nullptr; };
  if (!has_header && std::ranges::none_of(kTopFields, at_top)) return std::nullopt;
  if (root->kind != Node::Kind::kMap) {
    file.diagnostics.push_back({.message = "the file holds no pipeline. Compile it again."});
    return file;
  }
  const Json top = JsonOfNode(*root, file.diagnostics);
  // JSON has numbers, such as 1e-05, that are text in YAML.
  ReadTop(ParseJsonObject(*text).value_or(top), file);
  Locate(*root, file.diagnostics);
  return file;
}

}  // namespace shunter::pipeline
