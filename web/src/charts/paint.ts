import type uPlot from "uplot";
import type { Spot } from "./curveLayout";

export interface Pen {
  colour: string;
  /** The lengths of dashes and gaps; none for a solid line. */
  dashes: number[];
}

/** Draws one line: its smoothed values, over a faint band of those that they stand for. */
export function paint(chart: uPlot, stretches: Spot[][], pen: Pen): void {
  const { ctx, bbox } = chart;
  const pixel = devicePixelRatio;
  const [line, band, dots] = [new Path2D(), new Path2D(), new Path2D()];
  const [left, bottom] = [chart.valToPos(0, "x", true), chart.valToPos(0, "y", true)];
  const [right, top] = [chart.valToPos(1, "x", true), chart.valToPos(1, "y", true)];
  const at = (x: number, y: number) =>
    [left + x * (right - left), bottom + y * (top - bottom)] as const;
  for (const spots of stretches) {
    spots.forEach(({ x, y, high }, i) => {
      line[i === 0 ? "moveTo" : "lineTo"](...at(x, y));
      band[i === 0 ? "moveTo" : "lineTo"](...at(x, high));
    });
    for (const { x, low } of spots.toReversed()) band.lineTo(...at(x, low));
    // A point with no neighbour makes no line.
    for (const { x, y } of spots.length < 3 ? spots : []) {
      const [across, down] = at(x, y);
      dots.rect(across - 2 * pixel, down - 2 * pixel, 4 * pixel, 4 * pixel);
    }
  }
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left - 2 * pixel, bbox.top, bbox.width + 4 * pixel, bbox.height);
  ctx.clip();
  ctx.strokeStyle = ctx.fillStyle = pen.colour;
  ctx.lineJoin = "bevel";
  ctx.fill(dots);
  ctx.globalAlpha = 0.13;
  if (stretches.some((spots) => spots.some(({ low, high }) => low < high))) ctx.fill(band);
  ctx.lineWidth = 1;
  ctx.stroke(band);
  ctx.globalAlpha = 1;
  ctx.lineWidth = 1.75 * pixel;
  ctx.setLineDash(pen.dashes.map((length) => length * pixel));
  ctx.stroke(line);
  ctx.restore();
}
