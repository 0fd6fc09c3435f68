import "./curves.css";
import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";
import { type Query, route } from "../../api";
import { colourAt } from "../../charts/colours";
import type { View } from "../../charts/curveLayout";
import { InTurn } from "../../charts/InTurn";
import { LineChart } from "../../charts/LineChart";
import { clamped } from "../../charts/scales";
import { count } from "../../format";
import { useWatch } from "../../hooks";
import { listed, queryList, queryNumber, queryValue, setQuery, useDraft } from "../../router";
import type { CurvePage } from "../../types";
import { Field, offsetInAddress, Pager, SearchBox, Switch } from "../../ui/controls";
import { Empty, Loaded } from "../../ui/feedback";
import { Card } from "../../ui/layout";
import { Chooser } from "./Chooser";
import { type Choice, MOST_CHOSEN, useChoice } from "./choice";

const PAGE = 12;
// The charts' offset in the address. `offset` is that of a table above them.
const OFFSET = "charts";
// The service reads a step as a whole number of 64 bits.
const LAST_STEP = 9e18;

interface Props {
  source: Query;
  /** Given by a view that chooses the runs itself. */
  choice?: Choice;
  /** The command that opens the same in TensorBoard. */
  hint: string;
  /** Shown while there is no curve. */
  children: ComponentChildren;
}

function smoothingOf(text: string): number {
  return clamped(Number(text || 0.6) || 0, 0, 0.99);
}

function stepInAddress(name: string): number | undefined {
  const step = queryNumber(name);
  return step === undefined ? step : Math.round(clamped(step, -LAST_STEP, LAST_STEP));
}

function useView(): View {
  const smoothing = smoothingOf(queryValue("smoothing"));
  const [log, hidesOutliers] = [queryValue("log") !== "", queryValue("fit") !== ""];
  const [from, to] = [stepInAddress("from"), stepInAddress("to")];
  return useMemo(
    () => ({ smoothing, log, hidesOutliers, from, to }),
    [smoothing, log, hidesOutliers, from, to],
  );
}

function Controls(): JSX.Element {
  const [draft, setSmoothing] = useDraft("smoothing", {});
  return (
    <div class="toolbar">
      <SearchBox label="Search tags" also={{ [OFFSET]: "" }} />
      <label class="switch">
        Smoothing
        <input
          type="range"
          min="0"
          max="0.99"
          step="0.01"
          value={smoothingOf(draft)}
          onInput={(event) => setSmoothing(event.currentTarget.value, 60)}
        />
        <output>{smoothingOf(draft).toFixed(2)}</output>
      </label>
      <Switch name="log">Log scale</Switch>
      <Switch name="fit">Ignore outliers</Switch>
      <span class="switch">
        <Field name="from" label="From step" placeholder="From step" class="short" also={{}} />
        <Field name="to" label="To step" placeholder="To step" class="short" also={{}} />
      </span>
      {(queryValue("from") || queryValue("to")) && (
        <button type="button" onClick={() => setQuery({ from: "", to: "" })}>
          Show all steps
        </button>
      )}
    </div>
  );
}

function Charts(props: { page: CurvePage; view: View; choice: Choice }): JSX.Element {
  const { page, view, choice } = props;
  // A chart that none of the first runs is in has others.
  const colourOf = (group: string) =>
    choice.colourOf(group) ?? colourAt(MOST_CHOSEN + Math.max(page.groups.indexOf(group), 0));
  return (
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
          <InTurn height={272}>
            <LineChart
              lines={lines}
              colourOf={colourOf}
              view={view}
              onZoom={(from, to) => setQuery({ from, to })}
            />
          </InTurn>
        </Card>
      ))}
    </div>
  );
}

export function Curves({ source, choice, hint, children }: Props): JSX.Element {
  const view = useView();
  const chosen = choice?.chosen ?? queryList("runs");
  const query = {
    ...source,
    runs: chosen && listed(chosen),
    search: queryValue("search"),
    from: view.from,
    to: view.to,
    offset: offsetInAddress(OFFSET),
  };
  const watched = useWatch<CurvePage>(route("curves", query), 1000);
  const own = useChoice(watched.data?.groups ?? []);
  return (
    <Loaded watched={watched}>
      {(page) => (
        <>
          {page.any && <Controls />}
          {page.any && !choice && (page.groups.length > 1 || chosen) && (
            <Chooser groups={page.groups} choice={own} />
          )}
          {page.notices.map((notice) => (
            <p key={notice} class="notice">
              {notice}
            </p>
          ))}
          {page.loading && <p class="muted">Reading more of the event files…</p>}
          {!page.any && !page.loading && children}
          {page.any && page.total === 0 && <Empty title="No tag matches" />}
          <Charts page={page} view={view} choice={choice ?? own} />
          {!page.loading && <Pager total={page.total} size={PAGE} name={OFFSET} />}
          {page.any && (
            <p class="muted">
              Images and profiles: <code>{hint}</code>
            </p>
          )}
        </>
      )}
    </Loaded>
  );
}
