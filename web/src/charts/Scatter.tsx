import type { JSX } from "preact";
import { number } from "../format";
import { useWidth } from "../hooks";
import { scaleOf } from "./scales";

const HEIGHT = 250;
const MARGIN = { left: 56, right: 16, top: 14, bottom: 44 };

export interface Dot {
  id: string;
  x: number;
  y: number;
  /** It lies on the line that is drawn. */
  leading: boolean;
  /** It is drawn as a ring. */
  overLimit: boolean;
  address: string;
}

interface Props {
  dots: Dot[];
  xTitle: string;
  yTitle: string;
  selected: string;
  /** The line runs level from each leading dot to the right, or else to the left. */
  holdsRight: boolean;
}

export function Scatter({ dots, xTitle, yTitle, selected, holdsRight }: Props): JSX.Element {
  const [box, width] = useWidth();
  const [xs, ys] = [dots.map((dot) => dot.x), dots.map((dot) => dot.y)];
  const [least, greatest] = [Math.min(...ys), Math.max(...ys)];
  const across = scaleOf(xs, false, Math.max(Math.floor(width / 90), 2));
  // A few diverged trials would otherwise flatten all the rest.
  const up = scaleOf(ys, least > 0 && greatest > 1000 * least);
  const [right, bottom] = [width - MARGIN.right, HEIGHT - MARGIN.bottom];
  const x = (value: number) => MARGIN.left + 8 + across.place(value) * (right - MARGIN.left - 16);
  const y = (value: number) => bottom - 8 - up.place(value) * (bottom - MARGIN.top - 8);
  const leaders = dots
    .filter((dot) => dot.leading)
    .toSorted((a, b) => (holdsRight ? a.x - b.x : b.x - a.x));
  const line = leaders.map((dot, i) =>
    i ? `H${x(dot.x)}V${y(dot.y)}` : `M${x(dot.x)},${y(dot.y)}`,
  );
  return (
    <div ref={box} class="plot" style={{ height: `${HEIGHT}px` }}>
      {width > 0 && (
        <svg class="chart" width={width} height={HEIGHT}>
          <title>{`${yTitle} against ${xTitle}`}</title>
          {up.ticks.map((tick) => (
            <g key={tick} transform={`translate(0,${y(tick)})`}>
              <line class="grid" x1={MARGIN.left} x2={right} />
              <text x={MARGIN.left - 8} dy="4" text-anchor="end">
                {number(tick)}
              </text>
            </g>
          ))}
          {across.ticks.map((tick) => (
            <text key={tick} x={x(tick)} y={bottom + 16} text-anchor="middle">
              {number(tick)}
            </text>
          ))}
          <text class="name" x={(MARGIN.left + right) / 2} y={HEIGHT - 8} text-anchor="middle">
            {xTitle}
          </text>
          {line.length > 0 && (
            <path class="front" d={`${line.join("")}H${holdsRight ? right : MARGIN.left}`} />
          )}
          {[...dots.filter((dot) => !dot.leading), ...leaders].map((dot) => (
            <a key={dot.id} href={dot.address} tabindex={-1}>
              <title>{`Trial ${dot.id}: ${yTitle} ${number(dot.y)}`}</title>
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
  );
}
