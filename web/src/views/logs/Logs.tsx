import type { JSX } from "preact";
import { download, route } from "../../api";
import { queryValue } from "../../router";
import type { Job } from "../../types";
import { Choice, Field, SearchBox } from "../../ui/controls";
import { toastError } from "../../ui/feedback";
import { Icon } from "../../ui/Icon";
import { LogPane } from "./LogPane";

const SEVERITIES: [string, string][] = [
  ["", "All severities"],
  ["WARNING", "Warnings and errors"],
  ["ERROR", "Errors"],
];

export function Logs({ job }: { job: Job }): JSX.Element {
  const filter = {
    job: job.name,
    search: queryValue("search"),
    replica: queryValue("replica"),
    trial: queryValue("trial").trim(),
    severity: queryValue("severity"),
  };
  const names = [...job.replicaNames, "service"];
  const save = (format: string, ending: string) =>
    download(route("logs:download", { ...filter, format }), `${job.id}.${ending}`).catch(
      toastError,
    );
  return (
    <>
      <div class="toolbar">
        <SearchBox label="Search the whole log" />
        {(job.kind === "tuning" || job.kind === "nas") && (
          <Field name="trial" label="Trial" placeholder="All trials" class="short" />
        )}
        <Choice
          name="replica"
          label="Replica"
          options={[["", "All replicas"], ...names.map((name): [string, string] => [name, name])]}
        />
        <Choice name="severity" label="Severity" options={SEVERITIES} />
        <div class="actions">
          <button type="button" title="Download as text" onClick={() => save("text", "log")}>
            <Icon name="download" />
            Text
          </button>
          <button type="button" title="Download as JSON" onClick={() => save("json", "json")}>
            <Icon name="download" />
            JSON
          </button>
        </div>
      </div>
      <LogPane filter={filter} />
    </>
  );
}
