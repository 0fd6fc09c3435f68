import type { JSX } from "preact";

const [WIDTH, HEIGHT] = [96, 24];

/** Its top is the greatest value, or `least` if that is more. */
export function Sparkline(props: { values: number[]; least: number; label: string }): JSX.Element {
  const values = props.values.filter(Number.isFinite);
  const top = values.reduce((a, b) => Math.max(a, b), props.least) || 1;
  const points = (values.length === 1 ? [...values, ...values] : values).map(
    (value, i, all) => `${(WIDTH * i) / (all.length - 1)},${HEIGHT - (HEIGHT - 2) * (value / top)}`,
  );
  return (
    <span class="sparkline">
      <svg width={WIDTH} height={HEIGHT} aria-hidden="true">
        <polygon points={`0,${HEIGHT} ${points.join(" ")} ${WIDTH},${HEIGHT}`} />
        <polyline points={points.join(" ")} />
      </svg>
      {props.label}
    </span>
  );
}
