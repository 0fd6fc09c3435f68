import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { own } from "../../format";
import { useWindowEvent } from "../../hooks";
import { href, setQuery } from "../../router";
import type { Job, Search, Trial } from "../../types";
import { State } from "../../ui/feedback";
import { Icon } from "../../ui/Icon";
import { Facts } from "../../ui/layout";
import { LogPane } from "../logs/LogPane";
import { pathOf } from "./results";

function Decisions({ search, trial }: { search: Search; trial: Trial }): JSX.Element {
  return (
    <dl class="facts decisions">
      {search.parameters.map(({ id }) => {
        const value = own(trial.parameters, id);
        const path = pathOf(id);
        return (
          value !== undefined && (
            <div key={id}>
              <dt
                title={id}
                class={path.length > 1 ? "nested" : ""}
                style={{ "--depth": path.length - 1 }}
              >
                {path.at(-1) || "choice"}
              </dt>
              <dd>
                <code>{value}</code>
              </dd>
            </div>
          )
        );
      })}
    </dl>
  );
}

export function TrialPanel({
  job,
  search,
  trial,
}: {
  job: Job;
  search: Search;
  trial: Trial;
}): JSX.Element {
  const panel = useRef<HTMLElement>(null);
  const close = () => setQuery({ trial: "" });
  useWindowEvent("keydown", (event) => (event as KeyboardEvent).key === "Escape" && close());
  useLayoutEffect(() => {
    const opener = document.activeElement;
    panel.current?.focus({ preventScroll: true });
    return () => {
      if (opener instanceof HTMLElement) opener.focus({ preventScroll: true });
    };
  }, []);
  return (
    <aside ref={panel} class="panel" aria-label={`Trial ${trial.id}`} tabIndex={-1}>
      <header>
        <h2>Trial {trial.id}</h2>
        <State state={trial.state} />
        {trial.overLimit && <span class="tag">over the limit</span>}
        {trial.stoppedEarly && <span class="tag">stopped early</span>}
        <div class="actions">
          {trial.job && <a href={href(["jobs", trial.job])}>Open its job</a>}
          <button type="button" class="quiet" title="Close" onClick={close}>
            <Icon name="close" />
          </button>
        </div>
      </header>
      <div class="about">
        {trial.reason && <pre class="notice bad">{trial.reason}</pre>}
        <h3>{trial.state === "SUCCEEDED" ? "Result" : "Last report"}</h3>
        <Facts
          rows={[
            ...Object.entries(trial.metrics).map(([id, value]): [string, string] => [
              id,
              String(value),
            ]),
            ["Step", String(trial.step)],
            ["Trains again", trial.retrains && `trial ${trial.retrains}`],
          ]}
        />
        <h3>{job.kind === "nas" ? "Architecture" : "Parameters"}</h3>
        <Decisions search={search} trial={trial} />
      </div>
      <LogPane filter={{ job: job.name, trial: trial.id }} />
    </aside>
  );
}
