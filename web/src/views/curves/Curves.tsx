import type { ComponentChildren, JSX } from "preact";
import { useRef } from "preact/hooks";
import { type Query, route } from "../../api";
import { LineChart } from "../../charts/LineChart";
import { colourAt } from "../../charts/scales";
import { count } from "../../format";
import { usePoll } from "../../hooks";
import { queryValue, setQuery } from "../../router";
import type { CurvePage } from "../../types";
import { offsetInAddress, Pager, SearchBox, Switch } from "../../ui/controls";
import { Empty, Loaded } from "../../ui/feedback";
import { Card } from "../../ui/layout";

const PAGE = 12;

interface Props {
  source: Query;
  /** Runs whose colours are set already, in the palette's order. */
  runs?: string[];
  /** The command that opens the same in TensorBoard. */
  hint: string;
  /** Shown while there is no curve. */
  children: ComponentChildren;
}

function Controls({ smoothing, hint }: { smoothing: number; hint: string }): JSX.Element {
  return (
    <div class="toolbar">
      <SearchBox label="Search tags" />
      <label class="switch">
        Smoothing
        <input
          type="range"
          min="0"
          max="0.99"
          step="0.01"
          value={smoothing}
          onInput={(event) => setQuery({ smoothing: event.currentTarget.value })}
        />
        <output>{smoothing.toFixed(2)}</output>
      </label>
      <Switch name="log">Log scale</Switch>
      {queryValue("from") && (
        <button type="button" onClick={() => setQuery({ from: "", to: "" })}>
          Show all steps
        </button>
      )}
      <span class="actions muted">
        Images and profiles: <code>{hint}</code>
      </span>
    </div>
  );
}

export function Curves({ source, runs, hint, children }: Props): JSX.Element {
  const view = { search: queryValue("search"), from: queryValue("from"), to: queryValue("to") };
  const polled = usePoll<CurvePage>(
    route("curves", { ...source, ...view, offset: offsetInAddress() }),
    1000,
  );
  const smoothing = Math.min(Math.max(Number(queryValue("smoothing") || 0.6) || 0, 0), 0.99);
  // A run keeps its colour in every chart, and while others come.
  const met = useRef<string[]>([]);
  const colourOf = (run: string) => {
    const known = runs?.indexOf(run) ?? -1;
    if (known >= 0) return colourAt(known);
    if (!met.current.includes(run)) met.current.push(run);
    return colourAt((runs?.length ?? 0) + met.current.indexOf(run));
  };
  return (
    <Loaded polled={polled}>
      {(page) => (
        <>
          {page.any && <Controls smoothing={smoothing} hint={hint} />}
          {page.notices.map((notice) => (
            <p key={notice} class="notice">
              {notice}
            </p>
          ))}
          {page.loading && <p class="muted">Reading more of the event files…</p>}
          {!page.any && !page.loading && children}
          {page.any && page.total === 0 && <Empty title="No tag matches" />}
          <div class="cards charts">
            {page.charts.map(({ tag, lines, lineCount }) => (
              <Card
                key={tag}
                title={tag}
                aside={
                  lineCount > lines.length && (
                    <span class="muted">
                      {lines.length} of {count(lineCount)} runs
                    </span>
                  )
                }
              >
                <LineChart
                  lines={lines}
                  colourOf={colourOf}
                  smoothing={smoothing}
                  log={queryValue("log") !== ""}
                  onZoom={(from, to) => setQuery({ from, to })}
                />
              </Card>
            ))}
          </div>
          <Pager total={page.total} size={PAGE} />
        </>
      )}
    </Loaded>
  );
}
