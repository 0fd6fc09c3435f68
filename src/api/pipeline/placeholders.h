#pragma once

#include <string>
#include <string_view>

#include "base/json.h"

// Placeholders are written {{$.NAME}}. A parameter's value may hold more of them, which are
// expanded in turn, to a bounded depth and size. Text that only looks like one stays as it is.
namespace shunter::pipeline {

// What the placeholders {{$.pipeline_...}} stand for.
struct Facts {
  std::string job_name;
  std::string job_resource_name;
  std::string job_uuid;
  std::string create_time;
  std::string schedule_time;
  std::string root;
  std::string project;
  std::string location;
  std::string service_account;
  std::string network;
  std::string persistent_resource_id;
  std::string encryption_key_name;
  // While these are empty, as for the pipeline's own inputs, their placeholders stay as they are.
  std::string task_name;
  std::string task_uuid;
};

// `executor_input` is in JSON, with `inputs.parameterValues` whatever the schema. {{$}} gives it as
// it is. An optional parameter with no value gives "null", and such an artifact gives "".
StatusOr<std::string> ExpandText(std::string_view text, const Json& executor_input,
                                 const Facts& facts);

// Also reads the arguments that are a Concat or an IfPresent, so the count may change.
StatusOr<Strings> ExpandArguments(const Strings& arguments, const Json& executor_input,
                                  const Facts& facts);

// Expands every key and string in `value`, such as an importer's metadata. Strings stay strings.
StatusOr<Json> ExpandValue(const Json& value, const Json& executor_input, const Facts& facts);

// The same before there is an executor input: only facts and `parameters` are expanded.
StatusOr<Json> ExpandConstant(const Json& value, const Json& parameters, const Facts& facts);

}  // namespace shunter::pipeline
