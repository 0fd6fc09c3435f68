import type uPlot from "uplot";
import type { Spot } from "./curveLayout";

// With more spots than these a chart's lines are one pixel wide, which is many times quicker to draw.
const MOST_THICK_SPOTS = 5000;

export interface Pen {
  colour: string;
  /** The lengths of dashes and gaps; none for a solid line. */
  dashes: number[];
}

/** From places to the canvas's pixels. */
interface Frame {
  x: (place: number) => number;
  y: (place: number) => number;
}

function pathOf(stretches: Spot[][], key: "y" | "low", frame: Frame): Path2D {
  const path = new Path2D();
  for (const spots of stretches) {
    for (const [i, spot] of spots.entries())
      path[i === 0 ? "moveTo" : "lineTo"](frame.x(spot.x), frame.y(spot[key]));
  }
  return path;
}

/** The values before smoothing: a faint line, or for merged points a band of upright strips. */
function paintRaw(ctx: CanvasRenderingContext2D, stretches: Spot[][], frame: Frame): void {
  if (!stretches.some((spots) => spots.some(({ low, high }) => low < high))) {
    ctx.stroke(pathOf(stretches, "low", frame));
    return;
  }
  for (const spots of stretches) {
    // The spots of one column of pixels share a strip, so that the band is evenly faint.
    let [low, high] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
    for (const [i, spot] of spots.entries()) {
      [low, high] = [Math.min(low, spot.low), Math.max(high, spot.high)];
      const next = spots[i + 1];
      const left = Math.round(frame.x(spot.x));
      const width = next ? Math.round(frame.x(next.x)) - left : 1;
      if (width === 0) continue;
      const top = Math.round(frame.y(high));
      ctx.fillRect(left, top, Math.min(width, 8), Math.round(frame.y(low)) - top);
      [low, high] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
    }
  }
}

/** Draws each line's smoothed values, over those that they stand for. */
export function paint(chart: uPlot, lines: Spot[][][], pens: Pen[]): void {
  const { ctx, bbox } = chart;
  const pixel = devicePixelRatio;
  const [left, bottom] = [chart.valToPos(0, "x", true), chart.valToPos(0, "y", true)];
  const [right, top] = [chart.valToPos(1, "x", true), chart.valToPos(1, "y", true)];
  const frame: Frame = {
    x: (place) => left + place * (right - left),
    y: (place) => bottom + place * (top - bottom),
  };
  const thickness = lines.flat(2).length > MOST_THICK_SPOTS ? 1 : 1.75 * pixel;
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left - 2 * pixel, bbox.top, bbox.width + 4 * pixel, bbox.height);
  ctx.clip();
  ctx.lineJoin = "bevel";
  for (const [i, pen] of pens.entries()) {
    const stretches = lines[i] ?? [];
    ctx.strokeStyle = ctx.fillStyle = pen.colour;
    ctx.globalAlpha = 0.22;
    ctx.lineWidth = 1;
    ctx.setLineDash([]);
    paintRaw(ctx, stretches, frame);
    ctx.globalAlpha = 1;
    ctx.lineWidth = thickness;
    ctx.setLineDash(pen.dashes.map((length) => length * pixel));
    ctx.stroke(pathOf(stretches, "y", frame));
    // A point with no neighbour makes no line.
    for (const { x, y } of stretches.filter((spots) => spots.length < 3).flat())
      ctx.fillRect(frame.x(x) - 2 * pixel, frame.y(y) - 2 * pixel, 4 * pixel, 4 * pixel);
  }
  ctx.restore();
}
