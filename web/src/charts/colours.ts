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

/** No two are the same, and each can be told from its neighbours, on light and on dark. */
export function colourAt(index: number): string {
  // Steps of the golden angle leave hues as far apart as they can be.
  const hue = ((index * 137.508) % 360).toFixed(2);
  return PALETTE[index] ?? `hsl(${hue} 55% ${index % 2 ? 46 : 68}%)`;
}

/**
 * Gives each of `wanted` a slot, whose index is that of its colour. One that has a slot keeps it, and
 * a new one takes the first that is free. A free slot holds "".
 */
export function withSlots(slots: string[], wanted: string[]): string[] {
  const next = slots.map((name, i) =>
    wanted.includes(name) && slots.indexOf(name) === i ? name : "",
  );
  for (const name of wanted) {
    if (!next.includes(name)) next[next.includes("") ? next.indexOf("") : next.length] = name;
  }
  return next.slice(0, next.findLastIndex(Boolean) + 1);
}
