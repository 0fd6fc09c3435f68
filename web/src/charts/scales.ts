const PALETTE = [
  "#3b82f6",
  "#f97316",
  "#10b981",
  "#d946ef",
  "#eab308",
  "#06b6d4",
  "#ef4444",
  "#8b5cf6",
  "#84cc16",
  "#ec4899",
  "#a16207",
  "#64748b",
];

/** Each can be told from its neighbours, on light and on dark. */
export const colourAt = (index: number): string => PALETTE[index % PALETTE.length] ?? "";

export interface Scale {
  /** From 0 at the least value to 1 at the greatest. */
  place: (value: number) => number;
  ticks: number[];
}

function roundSteps(low: number, high: number, most: number): number[] {
  const power = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = power * ([1, 2, 5].find((size) => (high - low) / (size * power) <= most) ?? 10);
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.min(Math.floor(high / step + 1e-9) - first + 1, most + 1);
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(12)));
}

export function scaleOf(values: number[], wantsLog = false, mostTicks = 5): Scale {
  const least = values.reduce((a, b) => Math.min(a, b), Number.POSITIVE_INFINITY);
  const greatest = values.reduce((a, b) => Math.max(a, b), Number.NEGATIVE_INFINITY);
  if (!(least < greatest)) return { place: () => 0.5, ticks: values.slice(0, 1) };
  const warp = wantsLog && least > 0 ? Math.log10 : (value: number) => value;
  const [low, high] = [warp(least), warp(greatest)];
  const place = (value: number) => (warp(value) - low) / (high - low);
  if (warp !== Math.log10) {
    const ticks = roundSteps(low, high, mostTicks);
    return {
      place,
      ticks: values.every(Number.isInteger) ? ticks.filter(Number.isInteger) : ticks,
    };
  }
  const powers = roundSteps(low, high, mostTicks).filter(Number.isInteger);
  return { place, ticks: powers.length > 1 ? powers.map((n) => 10 ** n) : [least, greatest] };
}

/** TensorBoard's: a moving average that is not pulled towards 0 at its start. */
export function smoothed(values: (number | null)[], weight: number): (number | null)[] {
  let sum = 0;
  let mass = 0;
  return values.map((value) => {
    if (value === null) return null;
    sum = sum * weight + value;
    mass = mass * weight + 1;
    return sum / mass;
  });
}
