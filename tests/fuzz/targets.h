#pragma once

#include <span>
#include <string_view>

// Each parser written here, as a function of any bytes that ends the process if it finds a fault.
// libFuzzer calls them, and the unit tests do for the inputs in tests/data/fuzz/NAME.
namespace shunter::fuzz {

struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
};

std::span<const Target> Targets();

// Aborts, naming `claim`, unless it holds.
void Require(bool holds, std::string_view claim);

void JobFile(std::string_view input);
void Settings(std::string_view input);
void SearchSpace(std::string_view input);
void PipelineCondition(std::string_view input);
void PipelinePlaceholders(std::string_view input);
void PipelineSpec(std::string_view input);
void CronLine(std::string_view input);
void Filter(std::string_view input);
void LogQuery(std::string_view input);
void Text(std::string_view input);
void Routes(std::string_view input);
void Uploads(std::string_view input);
void WebSocketFrames(std::string_view input);
void BatchInput(std::string_view input);
void EventFile(std::string_view input);
void ReplicaOutput(std::string_view input);
void ReducerFrames(std::string_view input);
void LinkFrames(std::string_view input);
void ExchangeFrames(std::string_view input);
void RecoveryAccounts(std::string_view input);

}  // namespace shunter::fuzz
