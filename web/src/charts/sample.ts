/** At most `most` of the items, in their order and evenly spread. Those that `isKept` come first. */
export function sampled<Item>(
  items: Item[],
  most: number,
  isKept: (item: Item) => boolean,
): Item[] {
  if (items.length <= most) return items;
  const spread = (some: Item[], room: number) =>
    some.filter(
      (_, i) => Math.floor(((i + 1) * room) / some.length) > Math.floor((i * room) / some.length),
    );
  const kept = spread(items.filter(isKept), most);
  const others = spread(
    items.filter((item) => !isKept(item)),
    most - kept.length,
  );
  const chosen = new Set([...kept, ...others]);
  return items.filter((item) => chosen.has(item));
}
