import "./charts.css";
import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { tickLabels } from "../format";
import { useWidth } from "../hooks";
import { cssValue, useTheme } from "../theme";
import type { Line } from "../types";
import { layoutOf, type View } from "./curveLayout";
import { Legend, type Pointer } from "./Legend";
import { type Pen, paint } from "./paint";
import type { Scale } from "./scales";

const HEIGHT = 250;
const LETTER = 6.5;
const DASHES = [[], [6, 3], [2, 3], [8, 3, 2, 3]];

interface Props {
  lines: Line[];
  colourOf: (group: string) => string;
  view: View;
  /** With the steps that were dragged over, or with none after a double click. */
  onZoom: (from?: number, to?: number) => void;
}

/** The lines of one group, such as a trial's training and validation, differ in their dashes. */
const pensOf = ({ lines, colourOf }: Props): Pen[] =>
  lines.map(({ group }, i) => {
    const earlier = lines.slice(0, i).filter((other) => other.group === group).length;
    return { colour: colourOf(group), dashes: DASHES[earlier % DASHES.length] ?? [] };
  });

function axisOf(scale: () => Scale): uPlot.Axis {
  return {
    stroke: cssValue("muted"),
    font: `11px ${cssValue("sans")}`,
    grid: { stroke: cssValue("line-soft"), width: 1 },
    ticks: { show: false },
    space: 1,
    splits: () => scale().ticks.map(scale().place),
    values: () => tickLabels(scale().ticks),
  };
}

const widthOf = (labels: string[] | null): number =>
  Math.max(48, ...(labels ?? []).map((label) => 20 + LETTER * label.length));

/**
 * uPlot draws the axes and follows the pointer. It is given only places from 0 to 1, since its own
 * search for ticks can take minutes on very small or very large values.
 */
export function LineChart(props: Props): JSX.Element {
  const { lines, view } = props;
  const [box, width] = useWidth();
  const theme = useTheme();
  const plot = useRef<uPlot | null>(null);
  const [pointer, setPointer] = useState<Pointer | undefined>(undefined);
  // The first render only measures the box.
  const layout = useMemo(
    () => layoutOf(width > 0 ? lines : [], view, Math.max(Math.floor(width / 100), 2)),
    [lines, view, width],
  );
  const pens = pensOf(props);
  const latest = useRef({ ...layout, pens, onZoom: props.onZoom });
  latest.current = { ...layout, pens, onZoom: props.onZoom };

  // biome-ignore lint/correctness/useExhaustiveDependencies: the axes take the theme's colours.
  useLayoutEffect(() => {
    if (!box.current || width === 0) return;
    const stepAt = (chart: uPlot, x: number) =>
      latest.current.across.valueAt(chart.posToVal(x, "x"));
    const zoom = (chart: uPlot) => {
      const { left, width: dragged } = chart.select;
      if (dragged === 0) return;
      latest.current.onZoom(
        Math.floor(stepAt(chart, left)),
        Math.ceil(stepAt(chart, left + dragged)),
      );
      chart.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    };
    const point = (chart: uPlot) => {
      const { left = -1 } = chart.cursor;
      const reach = (stepAt(chart, left + 2) - stepAt(chart, left - 2)) / 2;
      setPointer(left < 0 ? undefined : { step: stepAt(chart, left), reach });
    };
    const draw = (chart: uPlot) => paint(chart, latest.current.stretches, latest.current.pens);
    const options: uPlot.Options = {
      width,
      height: HEIGHT,
      padding: [8, 24, 0, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { setScale: false, dist: 4 } },
      scales: { x: { time: false, range: [0, 1] }, y: { range: [-0.04, 1.04] } },
      axes: [
        { ...axisOf(() => latest.current.across), size: 28 },
        { ...axisOf(() => latest.current.up), size: (_, labels) => widthOf(labels) },
      ],
      series: [{}, { paths: () => null, points: { show: false } }],
      hooks: { setSelect: [zoom], setCursor: [point], draw: [draw] },
    };
    const corners = [0, 1];
    const chart = new uPlot(options, [corners, corners], box.current);
    chart.over.addEventListener("dblclick", () => latest.current.onZoom());
    plot.current = chart;
    return () => chart.destroy();
  }, [width, theme]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: those are what it draws.
  useLayoutEffect(() => plot.current?.redraw(false, true), [layout, JSON.stringify(pens)]);

  return (
    <>
      <div ref={box} class="plot" style={{ height: `${HEIGHT}px` }} />
      {width > 0 && layout.note && <p class="muted chart-note">{layout.note}</p>}
      <Legend lines={lines} pens={pens} pointer={pointer} />
    </>
  );
}
