import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { number } from "../format";
import { useWidth } from "../hooks";
import type { Cell } from "../types";
import { scaleOf } from "./scales";

const HEIGHT = 300;
const [TOP, BOTTOM, LEFT, RIGHT] = [36, 264, 72, 56];
const MOST_LINES = 1000;

export interface Axis<Row> {
  title: string;
  /** From 0 to 1; below 0 for a row that has no value there. */
  place: (row: Row) => number;
  ticks: [string, number][];
}

/** For each axis that has one, by its title, the places between which rows are kept. */
export type Brushes = [string, number, number][];

export function axisOf<Row>(
  title: string,
  rows: Row[],
  cellOf: (row: Row) => Cell | undefined,
  log: boolean,
): Axis<Row> {
  const values = [...new Set(rows.map(cellOf))].filter((value) => value !== undefined);
  const numbers = values.filter((value) => typeof value === "number");
  const scale = scaleOf(numbers, log);
  const names = values.map(String).toSorted((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const listed = numbers.length < values.length;
  const placeOf = (value: Cell) => {
    if (!listed) return scale.place(Number(value));
    return names.length < 2 ? 0.5 : names.indexOf(String(value)) / (names.length - 1);
  };
  const marks: Cell[] = listed || values.length <= 5 ? values.slice(0, 12) : scale.ticks;
  return {
    title,
    place: (row) => {
      const value = cellOf(row);
      return value === undefined ? -0.1 : placeOf(value);
    },
    ticks: marks.map((mark) => [typeof mark === "number" ? number(mark) : mark, placeOf(mark)]),
  };
}

export const isBrushed = <Row,>(row: Row, axes: Axis<Row>[], brushes: Brushes): boolean =>
  brushes.every(([title, low, high]) => {
    const place = axes.find((axis) => axis.title === title)?.place(row) ?? low;
    return place >= low && place <= high;
  });

const shortened = (text: string, most: number): string =>
  text.length > most ? `${text.slice(0, most - 1)}…` : text;

interface Props<Row> {
  /** The worst first, so that the best are drawn on top. */
  rows: Row[];
  axes: Axis<Row>[];
  brushes: Brushes;
  onBrush: (brushes: Brushes) => void;
  isSelected: (row: Row) => boolean;
}

export function Parallel<Row extends { id: string }>(props: Props<Row>): JSX.Element {
  const { axes, brushes } = props;
  const rows = props.rows.slice(-MOST_LINES);
  const [box, width] = useWidth();
  const dragStart = useRef<number | undefined>(undefined);
  const gap = (width - LEFT - RIGHT) / Math.max(axes.length - 1, 1);
  const y = (place: number) => BOTTOM - place * (BOTTOM - TOP);
  const placeAt = (event: PointerEvent) =>
    (BOTTOM - event.clientY + (box.current?.getBoundingClientRect().top ?? 0)) / (BOTTOM - TOP);
  const drag = (title: string, event: PointerEvent) => {
    if (dragStart.current === undefined) return;
    const [low = 0, high = 0] = [dragStart.current, placeAt(event)].toSorted((a, b) => a - b);
    const others = brushes.filter(([other]) => other !== title);
    props.onBrush(high - low < 0.02 ? others : [...others, [title, low, high]]);
  };
  const styleOf = (row: Row, rank: number) => {
    if (props.isSelected(row)) return { stroke: "var(--text)", strokeWidth: 2.5 };
    if (!isBrushed(row, axes, brushes)) return { stroke: "var(--line)", opacity: 0.5 };
    const merit = ((rank + 1) / rows.length) ** 3;
    const stroke = `color-mix(in oklab, var(--brand) ${100 * merit}%, var(--accent))`;
    return { stroke, opacity: 0.22 + 0.7 * merit };
  };
  return (
    <div ref={box} class="plot" style={{ height: `${HEIGHT}px` }}>
      <svg class="chart parallel" width={width} height={HEIGHT}>
        <title>Each trial's parameters and result</title>
        {rows.map((row, rank) => (
          <polyline
            key={row.id}
            style={styleOf(row, rank)}
            points={axes.map((axis, i) => `${LEFT + i * gap},${y(axis.place(row))}`).join(" ")}
          />
        ))}
        {axes.map((axis, i) => (
          <g key={axis.title} transform={`translate(${LEFT + i * gap},0)`}>
            <line class="axis" y1={TOP} y2={BOTTOM} />
            <text class="name" y="16" text-anchor="middle">
              <title>{axis.title}</title>
              {shortened(axis.title, Math.max(Math.min(Math.floor(gap / 7), 18), 6))}
            </text>
            {axis.ticks.map(([label, place]) => (
              <text key={label} x="-6" y={y(place) + 4} text-anchor="end">
                {shortened(label, 11)}
              </text>
            ))}
            {brushes
              .filter(([title]) => title === axis.title)
              .map(([title, low, high]) => (
                <rect
                  key={title}
                  class="brush"
                  x="-7"
                  width="14"
                  y={y(high)}
                  height={y(low) - y(high)}
                />
              ))}
            <rect
              class="handle"
              x="-14"
              width="28"
              y={TOP - 12}
              height={HEIGHT - TOP + 12}
              onPointerDown={(event) => {
                event.currentTarget.setPointerCapture(event.pointerId);
                dragStart.current = placeAt(event);
              }}
              onPointerMove={(event) => drag(axis.title, event)}
              onPointerUp={(event) => {
                drag(axis.title, event);
                dragStart.current = undefined;
              }}
            />
          </g>
        ))}
      </svg>
    </div>
  );
}
