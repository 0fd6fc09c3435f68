#include "server/metrics.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include "base/version.h"

namespace shunter::server {
namespace {

// No label's value is a user's text, so none needs escapes.
class Page {
 public:
  Page& Family(std::string_view name, std::string_view help) {
    name_ = name;
    text_ += Format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help,
                    name.ends_with("_total") ? "counter" : "gauge");
    return *this;
  }
  void Add(int64_t value, std::string_view labels = "") {
    text_ += labels.empty() ? Format("{} {}\n", name_, value)
                            : Format("{}{{{}}} {}\n", name_, labels, value);
  }
  const std::string& Text() const { return text_; }

 private:
  std::string name_;
  std::string text_;
};

void AddJobs(const Figures& figures, std::initializer_list<vertex::JobState> states, Page& page) {
  for (const vertex::JobState state : states) {
    page.Add(figures.jobs.contains(state) ? figures.jobs.at(state) : 0,
             Format(R"(state="{}")", ToLower(Cut(vertex::JobState_Name(state), "STATE_").second)));
  }
}

int64_t ResidentBytes() {
  const std::string pages = ReadFile("/proc/self/statm").value_or("");
  return ParseInt(Cut(Cut(pages, " ").second, " ").first).value_or(0) * sysconf(_SC_PAGESIZE);
}

}  // namespace

http::Response MetricsPage(const Figures& figures) {
  Page page;
  page.Family("shunter_build_info", "The service's version and executor.")
      .Add(1, Format(R"(version="{}",executor="{}")", kVersion, figures.executor));
  AddJobs(figures,
          {vertex::JOB_STATE_QUEUED, vertex::JOB_STATE_PENDING, vertex::JOB_STATE_RUNNING,
           vertex::JOB_STATE_CANCELLING},
          page.Family("shunter_jobs", "Live custom jobs and trials."));
  AddJobs(figures,
          {vertex::JOB_STATE_SUCCEEDED, vertex::JOB_STATE_FAILED, vertex::JOB_STATE_CANCELLED},
          page.Family("shunter_jobs_ended_total", "Custom jobs and trials that have ended."));
  page.Family("shunter_tuning_jobs", "Live tuning jobs.")
      .Add(static_cast<int64_t>(figures.tuning_jobs));
  page.Family("shunter_pipeline_jobs", "Live pipeline jobs.")
      .Add(static_cast<int64_t>(figures.pipeline_jobs));
  page.Family("shunter_model_transfers", "Models whose files are being copied or removed.")
      .Add(static_cast<int64_t>(figures.model_transfers));
  page.Family("shunter_deployed_models", "Models on endpoints, with those that start or leave.")
      .Add(static_cast<int64_t>(figures.deployed_models));
  page.Family("shunter_refused_tokens_total", "Requests with a token that does not hold.")
      .Add(figures.refused_tokens);
  page.Family("shunter_engine_up", "Whether the engine answered its last call.");
  for (const auto& [name, health] : figures.engines)
    page.Add(health.outage.ok() ? 1 : 0, Format(R"(engine="{}")", name));
  page.Family("shunter_engine_calls_total", "Commands run and requests sent to the engine.");
  for (const auto& [name, health] : figures.engines)
    page.Add(health.calls, Format(R"(engine="{}")", name));
  page.Family("shunter_free_bytes", "Free space where the service keeps its data.");
  for (const auto& [name, path] : figures.folders) {
    if (struct statvfs disk{}; statvfs(path.c_str(), &disk) == 0)
      page.Add(static_cast<int64_t>(disk.f_bavail * disk.f_frsize), Format(R"(folder="{}")", name));
  }
  page.Family("process_start_time_seconds", "When the service started.")
      .Add(figures.start_time / kSecond);
  page.Family("process_resident_memory_bytes", "The service's memory.").Add(ResidentBytes());
  return {.headers = {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}},
          .body = page.Text()};
}

}  // namespace shunter::server
