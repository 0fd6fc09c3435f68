#include "cli/views/model_view.h"

#include "base/file.h"
#include "cli/terminal.h"

namespace shunter::cli {
namespace {

std::string AliasesOf(const Json& version) {
  Strings aliases;
  for (const Json& alias : JsonField(version, "versionAliases")) aliases.push_back(alias);
  return Join(aliases, ",");
}

std::string WholeSecondsOf(const Json& resource, const std::string& field) {
  return JsonString(resource, field).substr(0, 19) + "Z";
}

std::string MakerOf(const Json& version) {
  for (const auto& [field, kind] :
       {std::pair("pipelineJob", "pipeline"), std::pair("trainingPipeline", "training pipeline")}) {
    if (version.contains(field)) return Format("{} {}", kind, BaseName(JsonString(version, field)));
  }
  const std::string job = JsonString(JsonField(version, "labels"), "shunter_job");
  return job.empty() ? "" : "job " + job;
}

// Only single numbers, since curves and matrices do not fit a line.
std::string MetricsOf(const Json& evaluation) {
  Strings metrics;
  for (const auto& metric : JsonField(evaluation, "metrics").items()) {
    if (metric.value().is_number())
      metrics.push_back(Format("{}={:.6g}", metric.key(), metric.value().get<double>()));
  }
  return Join(metrics, " ");
}

std::vector<Strings> FactsOf(const Json& model) {
  std::vector<Strings> rows = {
      {"name", JsonString(model, "name")},
      {"display name", JsonString(model, "displayName")},
      {"description", JsonString(model, "description")},
      {"version", JsonString(model, "versionId")},
      {"uploaded from", JsonString(model, "artifactUri")},
      {"files", JsonString(model, "files")},
      {"image", JsonString(JsonField(model, "containerSpec"), "imageUri")}};
  for (const auto& label : JsonField(model, "labels").items())
    rows.push_back({"label", Format("{}={}", label.key(), label.value().get<std::string>())});
  for (const Json& place : JsonField(model, "deployedModels"))
    rows.push_back({"deployed on", "endpoint " + BaseName(JsonString(place, "endpoint"))});
  for (const Json& one : JsonField(model, "evaluations")) {
    const std::string summary = Format("{} {}", JsonString(one, "displayName"), MetricsOf(one));
    rows.push_back({"evaluation", std::string(Trim(summary))});
  }
  std::erase_if(rows, [](const Strings& row) { return row[1].empty(); });
  return rows;
}

}  // namespace

Status PrintModels(const std::vector<Json>& models) {
  std::vector<Strings> rows = {{"ID", "NAME", "DEFAULT", "ALIASES", "CREATED"}};
  for (const Json& model : models) {
    rows.push_back({BaseName(JsonString(model, "name")), JsonString(model, "displayName"),
                    JsonString(model, "versionId"), AliasesOf(model),
                    WholeSecondsOf(model, "createTime")});
  }
  return PrintTable(rows);
}

Status PrintModel(const Json& model) {
  RETURN_IF_ERROR(PrintTable(FactsOf(model)));
  std::vector<Strings> rows = {{"VERSION", "ALIASES", "CREATED", "MADE BY", "DESCRIPTION"}};
  for (const Json& version : JsonField(model, "versions")) {
    rows.push_back({JsonString(version, "versionId"), AliasesOf(version),
                    WholeSecondsOf(version, "versionCreateTime"), MakerOf(version),
                    JsonString(version, "versionDescription")});
  }
  RETURN_IF_ERROR(Print(""));
  return PrintTable(rows);
}

}  // namespace shunter::cli
