import type { JSX } from "preact";
import { apart, count, tickLabels } from "../format";
import { useWidth } from "../hooks";
import { sampled } from "./sample";
import { scaleOf } from "./scales";

const HEIGHT = 250;
const MARGIN = { right: 24, top: 14, bottom: 44 };
const MOST_DOTS = 600;

export interface Dot {
  id: string;
  x: number;
  y: number;
  /** It lies on the line that is drawn. */
  leading: boolean;
  /** It is drawn as a ring. */
  overLimit: boolean;
  /** It follows the value in the dot's title. */
  remark: string;
}

interface Props {
  dots: Dot[];
  xTitle: string;
  yTitle: string;
  selected: string;
  addressOf: (id: string) => string;
  /** The line runs level from each leading dot to the right, or else to the left. */
  holdsRight: boolean;
}

export function Scatter(props: Props): JSX.Element {
  const { xTitle, yTitle, selected, holdsRight } = props;
  const [box, width] = useWidth();
  const dots = sampled(props.dots, MOST_DOTS, (dot) => dot.leading || dot.id === selected);
  const [xs, ys] = [dots.map((dot) => dot.x), dots.map((dot) => dot.y)];
  const across = scaleOf(xs, { mostTicks: Math.max(Math.floor(width / 100), 2) });
  const up = scaleOf(ys);
  const [xLabels, yLabels, show] = [tickLabels(across.ticks), tickLabels(up.ticks), apart(ys)];
  const left = Math.max(48, ...yLabels.map((label) => 12 + 6.5 * label.length));
  const [right, bottom] = [width - MARGIN.right, HEIGHT - MARGIN.bottom];
  const xAt = (place: number) => left + 8 + place * (right - left - 16);
  const yAt = (place: number) => bottom - 8 - place * (bottom - MARGIN.top - 8);
  const x = (value: number) => xAt(across.place(value));
  const y = (value: number) => yAt(up.place(value));
  const leaders = dots
    .filter((dot) => dot.leading)
    .toSorted((a, b) => (holdsRight ? a.x - b.x : b.x - a.x));
  const line = leaders.map((dot, i) =>
    i ? `H${x(dot.x)}V${y(dot.y)}` : `M${x(dot.x)},${y(dot.y)}`,
  );
  const breaks = [
    ...up.breaks.map((place) => `M${left},${yAt(place) + (place > 0.5 ? -6 : 6)}H${right}`),
    ...across.breaks.map(
      (place) => `M${xAt(place) + (place > 0.5 ? 6 : -6)},${MARGIN.top}V${bottom}`,
    ),
  ];
  return (
    <>
      <div ref={box} class="plot" style={{ height: `${HEIGHT}px` }}>
        {width > 0 && (
          <svg class="chart" width={width} height={HEIGHT}>
            <title>{`${yTitle} against ${xTitle}`}</title>
            {up.ticks.map((tick, i) => (
              <g key={tick} transform={`translate(0,${y(tick)})`}>
                <line class="grid" x1={left} x2={right} />
                <text x={left - 8} dy="4" text-anchor="end">
                  {yLabels[i]}
                </text>
              </g>
            ))}
            {across.ticks.map((tick, i) => (
              <text key={tick} x={x(tick)} y={bottom + 16} text-anchor="middle">
                {xLabels[i]}
              </text>
            ))}
            <text class="name" x={(left + right) / 2} y={HEIGHT - 8} text-anchor="middle">
              {xTitle}
            </text>
            {breaks.length > 0 && <path class="break" d={breaks.join("")} />}
            {line.length > 0 && (
              <path class="front" d={`${line.join("")}H${holdsRight ? right : left}`} />
            )}
            {[...dots.filter((dot) => !dot.leading), ...leaders].map((dot) => (
              <a key={dot.id} href={props.addressOf(dot.id)} tabindex={-1}>
                <title>{`Trial ${dot.id}: ${yTitle} ${show(dot.y)}${dot.remark}`}</title>
                <circle
                  class={`${dot.leading ? "leading" : ""} ${dot.overLimit ? "ring" : ""} ${dot.id === selected ? "selected" : ""}`}
                  cx={x(dot.x)}
                  cy={y(dot.y)}
                  r={dot.leading || dots.length < 300 ? 4 : 2.5}
                />
              </a>
            ))}
          </svg>
        )}
      </div>
      <p class="muted chart-note">
        {dots.length < props.dots.length &&
          `${count(dots.length)} of ${count(props.dots.length)} trials are drawn. `}
        {dots.some((dot) => dot.overLimit) && "Rings are over a limit. "}
        {breaks.length > 0 && "Beyond a dashed line the scale is squeezed."}
      </p>
    </>
  );
}
