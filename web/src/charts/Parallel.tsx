import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useWidth } from "../hooks";
import { shortened } from "../text";
import type { Cell } from "../types";
import type { Axis, Range } from "./axes";

const HEIGHT = 300;
const [TOP, BOTTOM, LEFT, RIGHT] = [36, 264, 84, 56];
const LEAST_GAP = 96;
const LEAST_DRAG = 0.02;

export interface Dimension<Row> {
  key: string;
  title: string;
  cellOf: (row: Row) => Cell | undefined;
  axis: Axis;
  range: Range | undefined;
}

const y = (place: number): number => BOTTOM - place * (BOTTOM - TOP);

/** A drag along it chooses a range, and a click clears that. */
function Upright(props: {
  axis: Axis;
  range: Range | undefined;
  onRange: (range: Range | undefined) => void;
}): JSX.Element {
  const { axis, range } = props;
  const [drag, setDrag] = useState<[number, number] | undefined>(undefined);
  const placeAt = (event: PointerEvent) => {
    const top = (event.currentTarget as Element).closest("svg")?.getBoundingClientRect().top ?? 0;
    return (BOTTOM - event.clientY + top) / (BOTTOM - TOP);
  };
  const finish = (event: PointerEvent) => {
    if (!drag) return;
    const [low, high] = [Math.min(drag[0], placeAt(event)), Math.max(drag[0], placeAt(event))];
    props.onRange(high - low < LEAST_DRAG ? undefined : axis.rangeOf(low, high));
    setDrag(undefined);
  };
  const spans = drag ? [drag] : ((range && axis.spansOf(range)) ?? []);
  return (
    <>
      <line class="axis" y1={TOP} y2={BOTTOM} />
      {axis.breaks.map((place) => (
        <path key={place} class="axis" d={`M-5 ${y(place)}l10 -4m-10 8l10 -4`} />
      ))}
      {axis.ticks.map(({ label, title, place }) => (
        <text key={title} x="-6" y={y(place) + 4} text-anchor="end">
          <title>{title}</title>
          {label}
        </text>
      ))}
      {spans.slice(0, 100).map(([one, other]) => (
        <rect
          key={one}
          class="brush"
          x="-7"
          width="14"
          y={y(Math.max(one, other))}
          height={Math.abs(y(one) - y(other))}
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
          setDrag([placeAt(event), placeAt(event)]);
        }}
        onPointerMove={(event) => drag && setDrag([drag[0], placeAt(event)])}
        onPointerUp={finish}
        onPointerCancel={() => setDrag(undefined)}
      />
    </>
  );
}

interface Props<Row> {
  /** The last is drawn on top. */
  rows: Row[];
  dimensions: Dimension<Row>[];
  styleOf: (row: Row) => Record<string, string | number>;
  onRange: (key: string, range: Range | undefined) => void;
}

export function Parallel<Row extends { id: string }>(props: Props<Row>): JSX.Element {
  const { rows, dimensions } = props;
  const [box, width] = useWidth();
  const gaps = Math.max(dimensions.length - 1, 1);
  const gap = Math.max((width - LEFT - RIGHT) / gaps, LEAST_GAP);
  const titles = dimensions.map(({ title }) => title);
  const short = shortened(titles, Math.min(Math.floor(gap / 7), 18));
  const pointsOf = (row: Row) =>
    dimensions.map(({ axis, cellOf }, i) => `${LEFT + i * gap},${y(axis.place(cellOf(row)))}`);
  return (
    <div ref={box} class="plot scrolls">
      <svg class="chart parallel" width={Math.floor(LEFT + gaps * gap + RIGHT)} height={HEIGHT}>
        <title>Each trial's parameters and result</title>
        {(width > 0 ? rows : []).map((row) => (
          <polyline key={row.id} style={props.styleOf(row)} points={pointsOf(row).join(" ")} />
        ))}
        {dimensions.map(({ key, title, axis, range }, i) => (
          <g key={key} transform={`translate(${LEFT + i * gap},0)`}>
            <text class="name" y="16" text-anchor="middle">
              <title>{title}</title>
              {short(title)}
            </text>
            <Upright axis={axis} range={range} onRange={(next) => props.onRange(key, next)} />
          </g>
        ))}
      </svg>
    </div>
  );
}
