import type { JSX } from "preact";
import { apart, count } from "../format";
import type { Line } from "../types";
import { readingAt } from "./curveLayout";
import type { Pen } from "./paint";

/** The step that is pointed at, and how many steps a pixel or two cover. */
export interface Pointer {
  step: number;
  reach: number;
}

export function Swatch({ pen }: { pen: Pen }): JSX.Element {
  return (
    <svg class="swatch" width="16" height="4" aria-hidden="true">
      <path d="M0 2h16" stroke={pen.colour} stroke-width="3" stroke-dasharray={pen.dashes.join()} />
    </svg>
  );
}

/** A heading, and a text for each line. None of them is smoothed, or a mean. */
function textsOf(lines: Line[], pointer: Pointer | undefined): [string, string[]] {
  const last = lines.map((line) => line.last);
  if (!pointer) return ["Last", last.map(apart(last))];
  const readings = lines.map((line) => readingAt(line, pointer.step, pointer.reach));
  const found = readings.filter((reading) => reading !== undefined);
  const distance = (step: number) => Math.abs(step - pointer.step);
  const [nearest] = found.toSorted((a, b) => distance(a.step) - distance(b.step));
  const step = nearest?.step ?? Math.round(pointer.step);
  const show = apart(found.flatMap(({ low, high }) => [low, high]));
  const texts = readings.map((reading) => {
    if (!reading) return "–";
    const { low, high, isOnePoint } = reading;
    if (low !== high) return `${show(low)} to ${show(high)}`;
    const value = low === null ? "not finite" : show(low);
    return isOnePoint && reading.step !== step ? `${value} at ${count(reading.step)}` : value;
  });
  const isExact = found.every(({ isOnePoint }) => isOnePoint);
  return [`${isExact ? "Step" : "Around step"} ${count(step)}`, texts];
}

export function Legend(props: {
  lines: Line[];
  pens: Pen[];
  pointer: Pointer | undefined;
}): JSX.Element {
  const [heading, texts] = textsOf(props.lines, props.pointer);
  return (
    <ul class="legend">
      <li class="muted">{heading}</li>
      {props.lines.map((line, i) => (
        <li key={i} title={`${count(line.count)} points`}>
          {props.pens[i] && <Swatch pen={props.pens[i]} />}
          {line.run !== "." && <span>{line.run}</span>}
          <b>{texts[i]}</b>
          {line.firstNotFinite !== undefined && (
            <em>not finite at step {count(line.firstNotFinite)}</em>
          )}
        </li>
      ))}
    </ul>
  );
}
