import "./charts.css";
import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { count, number, tickLabels } from "../format";
import { useWidth } from "../hooks";
import { cssValue, useTheme } from "../theme";
import type { Line } from "../types";
import { smoothed } from "./scales";

const HEIGHT = 250;

interface Props {
  lines: Line[];
  colourOf: (run: string) => string;
  smoothing: number;
  log: boolean;
  /** With the steps that were dragged over, or with none after a double click. */
  onZoom: (from?: number, to?: number) => void;
}

// A line is three series: its smoothed values, and the lower and upper edge of what they stand for.
function dataOf({ lines, smoothing, log }: Props): uPlot.AlignedData {
  const drawable = (values: (number | null)[]) =>
    values.map((value) => (log && value !== null && value <= 0 ? null : value));
  const tables = lines.map((line): uPlot.AlignedData => {
    const edges = [line.lows ?? line.values, line.highs ?? line.values];
    return [line.steps, ...[smoothed(line.values, smoothing), ...edges].map(drawable)];
  });
  return uPlot.join(tables);
}

function optionsOf(props: Props, width: number, hooks: uPlot.Hooks.Arrays): uPlot.Options {
  const axis: uPlot.Axis = {
    stroke: cssValue("muted"),
    font: `11px ${cssValue("sans")}`,
    grid: { stroke: cssValue("line-soft"), width: 1 },
    ticks: { show: false },
    values: (_, ticks) => tickLabels(ticks.map(Number)),
  };
  const steps = Array.from({ length: 54 }, (_, i) => ([1, 2, 5][i % 3] ?? 1) * 10 ** ((i / 3) | 0));
  const colours = props.lines.map((line) => props.colourOf(line.run));
  return {
    width,
    height: HEIGHT,
    padding: [8, 16, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { setScale: false, dist: 4 } },
    scales: { x: { time: false }, y: { distr: props.log ? 3 : 1 } },
    axes: [
      { ...axis, size: 28, space: 56, incrs: steps },
      { ...axis, size: 56, space: 28 },
    ],
    series: [
      {},
      ...colours.flatMap((colour, index): uPlot.Series[] => {
        const edge = { stroke: `${colour}38`, width: 1, points: { show: false } };
        const show = () => (props.lines[index]?.steps.length ?? 0) < 3;
        return [{ stroke: colour, width: 1.75, points: { show, fill: colour } }, edge, edge];
      }),
    ],
    bands: colours.map((colour, i) => ({ series: [3 * i + 3, 3 * i + 2], fill: `${colour}20` })),
    hooks,
  };
}

function nearest(line: Line, step: number): number | null {
  const after = line.steps.findIndex((other) => other >= step);
  if (after < 0 || (after === 0 && line.steps[0] !== step)) return null;
  const [left = 0, right = 0] = [line.steps[after - 1], line.steps[after]];
  return line.values[after > 0 && step - left < right - step ? after - 1 : after] ?? null;
}

export function LineChart(props: Props): JSX.Element {
  const { lines, smoothing, log } = props;
  const [box, width] = useWidth();
  const theme = useTheme();
  const plot = useRef<uPlot | null>(null);
  const [step, setStep] = useState<number | undefined>(undefined);
  // biome-ignore lint/correctness/useExhaustiveDependencies: those are all that it reads.
  const data = useMemo(() => dataOf(props), [lines, smoothing, log]);
  const shape = JSON.stringify(lines.map((line) => [props.colourOf(line.run), line.count < 3]));

  // biome-ignore lint/correctness/useExhaustiveDependencies: new points alone need no new plot.
  useLayoutEffect(() => {
    if (!box.current || width === 0) return;
    const zoom = (chart: uPlot) => {
      const { left, width: dragged } = chart.select;
      if (dragged === 0) return;
      props.onZoom(
        Math.floor(chart.posToVal(left, "x")),
        Math.ceil(chart.posToVal(left + dragged, "x")),
      );
      chart.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    };
    const point = (chart: uPlot) => setStep(chart.data[0][chart.cursor.idx ?? -1]);
    const options = optionsOf(props, width, { setSelect: [zoom], setCursor: [point] });
    const chart = new uPlot(options, data, box.current);
    chart.over.addEventListener("dblclick", () => props.onZoom());
    plot.current = chart;
    return () => chart.destroy();
  }, [width, theme, log, shape]);
  useLayoutEffect(() => plot.current?.setData(data), [data]);

  return (
    <>
      <div ref={box} class="plot" style={{ height: `${HEIGHT}px` }} />
      <ul class="legend">
        <li class="muted">{step === undefined ? "Last" : `Step ${count(step)}`}</li>
        {lines.map((line) => {
          const value = step === undefined ? line.last : nearest(line, step);
          return (
            <li key={line.run} title={`${count(line.count)} points`}>
              <i class="swatch" style={{ background: props.colourOf(line.run) }} />
              {line.run !== "." && <span>{line.run}</span>}
              <b>{value === null ? "–" : number(value)}</b>
              {line.firstNotFinite !== undefined && (
                <em>not finite at step {count(line.firstNotFinite)}</em>
              )}
            </li>
          );
        })}
      </ul>
    </>
  );
}
