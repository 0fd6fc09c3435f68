// Every chart places its values through these. Whatever the numbers, a finite value has a finite
// place, and no loop's length depends on how large or small a value is.

export interface Scale {
  /** From 0 at the least value to 1 at the greatest. NaN for one that has no place, such as NaN. */
  place: (value: number) => number;
  /** The other way, for a place from 0 to 1. */
  valueAt: (place: number) => number;
  ticks: number[];
  /** The places beyond which the scale is squeezed, to hold a few values that lie far out. */
  breaks: number[];
}

const FURTHEST_PLACE = 1e9;
// The part of a scale that far values get, and how many times the usual spread counts as far.
const TAIL = 0.12;
const FAR = 8;

export const clamped = (value: number, low: number, high: number): number =>
  Math.min(Math.max(value, low), high);

/** How far `value` is along the way, even if that is longer than the greatest number. */
function shareOf(value: number, low: number, high: number): number {
  const unit = Number.isFinite(high - low) && Number.isFinite(value - low) ? 1 : 2;
  const share = (value / unit - low / unit) / (high / unit - low / unit);
  return clamped(share, -FURTHEST_PLACE, FURTHEST_PLACE);
}

const along = (share: number, low: number, high: number): number =>
  clamped(low * (1 - share) + high * share, low, high);

function roundSteps(low: number, high: number, most: number): number[] {
  const least = high / most - low / most;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((size) => size * power >= least * 0.999) ?? 10);
  const first = Math.ceil(low / step - 1e-9);
  return Array.from(
    { length: most + 1 },
    (_, i) => Number(((first + i) * step).toPrecision(15)) + 0,
  );
}

/** Powers of ten; or, if those are too few, their doubles and fivefolds too. */
function roundPowers(least: number, greatest: number, most: number): number[] {
  const [low, high] = [Math.floor(Math.log10(least)), Math.ceil(Math.log10(greatest))];
  const sizes = high - low > 3 ? [1] : [1, 2, 5];
  return roundSteps(low, Math.max(high, low + most + 1), most + 1).flatMap((power) =>
    sizes.map((size) => Number(`${size}e${power}`)),
  );
}

export interface Options {
  /** The least value must then be above 0. */
  log?: boolean;
  /** Only whole numbers are ticks. */
  whole?: boolean;
  mostTicks?: number;
}

export function scaleOver(least: number, greatest: number, options: Options = {}): Scale {
  const { whole = false, mostTicks = 5 } = options;
  // The logarithms of numbers that nearly agree are equal.
  const log = options.log && Math.log10(least) < Math.log10(greatest);
  const warp = log ? Math.log10 : (value: number) => value;
  const [low, high] = [warp(least), warp(greatest)];
  const hasPlace = (value: number) => Number.isFinite(value) && (value > 0 || !options.log);
  if (!(low < high)) {
    const place = (value: number) => 0.5 + (Math.sign(warp(value) - low) || 0);
    return {
      place: (value) => (hasPlace(value) ? place(value) : Number.NaN),
      valueAt: () => least,
      ticks: hasPlace(least) ? [least] : [],
      breaks: [],
    };
  }
  const usable = (ticks: number[]) =>
    [...new Set(ticks)].filter(
      (tick) => tick >= least && tick <= greatest && (!whole || Number.isInteger(tick)),
    );
  const choices = [
    log ? usable(roundPowers(least, greatest, mostTicks)) : [],
    usable(roundSteps(least, greatest, mostTicks)),
  ];
  return {
    place: (value) => (hasPlace(value) ? shareOf(warp(value), low, high) : Number.NaN),
    valueAt: (place) => {
      if (place <= 0 || place >= 1) return place <= 0 ? least : greatest;
      return clamped(
        log ? 10 ** along(place, low, high) : along(place, low, high),
        least,
        greatest,
      );
    },
    ticks: choices.find((ticks) => ticks.length > 1) ?? [least, greatest],
    breaks: [],
  };
}

/** The value that such a share of the sorted ones lies below. */
export const quantile = (sorted: ArrayLike<number>, share: number): number =>
  sorted[Math.round(share * (sorted.length - 1))] ?? Number.NaN;

/** Whether a linear scale would crowd them at its start, as with 8, 16, …, 4096. */
function suitsLog(sorted: Float64Array): boolean {
  const [least, greatest] = [quantile(sorted, 0), quantile(sorted, 1)];
  const middle = sorted[(sorted.length - 1) >> 1] ?? least;
  return greatest >= 16 * least && shareOf(middle, least, greatest) < 0.2;
}

/** The least and the greatest of the values that do not lie far from the others. */
function bulkOf(sorted: Float64Array, log: boolean): [number, number] {
  const warp = log ? Math.log10 : (value: number) => value;
  const [low, high] = [warp(quantile(sorted, 0.25)), warp(quantile(sorted, 0.75))];
  const isNear = (value: number) => Math.abs(shareOf(warp(value), low, high) - 0.5) <= FAR;
  const bulk = sorted.length > 3 && low < high ? sorted.filter(isNear) : sorted;
  return [quantile(bulk, 0), quantile(bulk, 1)];
}

/** Lays scales end to end, each from the place that comes with it to that of the next. */
function joined(parts: [Scale, number][], ticks: number[]): Scale {
  const spans = parts.map(([scale, from], i) => ({ scale, from, to: parts[i + 1]?.[1] ?? 1 }));
  const spanOf = (holds: (span: (typeof spans)[number]) => boolean) =>
    spans.find(holds) ?? spans.at(-1);
  return {
    place: (value) => {
      const span = spanOf(({ scale }) => value <= scale.valueAt(1));
      return span ? span.from + span.scale.place(value) * (span.to - span.from) : Number.NaN;
    },
    valueAt: (place) => {
      const span = spanOf(({ to }) => place <= to);
      return span ? span.scale.valueAt(shareOf(place, span.from, span.to)) : Number.NaN;
    },
    ticks,
    breaks: spans.slice(1).map(({ from }) => from),
  };
}

/**
 * A scale that shows these values well. It is logarithmic if that is asked for and can be, or if it
 * spreads them better. A few that lie far out, as diverged trials do, get only its ends.
 */
export function scaleOf(values: number[], options: Options = {}): Scale {
  const sorted = Float64Array.from(new Set(values)).filter(Number.isFinite).sort();
  const [least, greatest] = [quantile(sorted, 0), quantile(sorted, 1)];
  const log = least > 0 && (options.log || suitsLog(sorted));
  const shared = { ...options, log, whole: sorted.every(Number.isInteger) };
  const [low, high] = bulkOf(sorted, log);
  const bulk = scaleOver(low, high, shared);
  const [hasLow, hasHigh] = [least < low, high < greatest];
  if (!hasLow && !hasHigh) return bulk;
  const parts: [Scale, number][] = [[bulk, hasLow ? TAIL : 0]];
  if (hasLow) parts.unshift([scaleOver(least, low, shared), 0]);
  if (hasHigh) parts.push([scaleOver(high, greatest, shared), 1 - TAIL]);
  return joined(parts, [...(hasLow ? [least] : []), ...bulk.ticks, ...(hasHigh ? [greatest] : [])]);
}
