// Users' texts, where several are shown together.

const COLLATOR = new Intl.Collator("en", { numeric: true });

/** The order in which people count: checkpoint-500 comes before checkpoint-1000. */
export const naturally = COLLATOR.compare;

/** Whether a search finds the text, whatever the case of either. */
export const matches = (text: string, search: string): boolean =>
  text.normalize().toLowerCase().includes(search.normalize().toLowerCase());

function sharedStart(one: string, other: string): number {
  let length = 0;
  while (length < one.length && one[length] === other[length]) length++;
  return length;
}

/** About `most` characters of the text, among which is the one at `place`. */
function around(text: string, place: number, most: number): string {
  const half = Math.floor((most - 1) / 2);
  const start = Math.max(place - half, 0);
  const inAnEnd = place < half || place >= text.length - (most - 1 - half);
  const short = inAnEnd
    ? `${text.slice(0, half)}…${text.slice(half + 1 - most)}`
    : `…${text.slice(start, start + most - 2)}…`;
  // A cut may fall between the two halves of a character.
  return short.replace(/\p{Surrogate}/gu, "");
}

/** Shortens texts to about `most` characters, and keeps of each what tells it from the others. */
export function shortened(texts: Iterable<string>, most: number): (text: string) => string {
  const sorted = [...new Set(texts)].sort();
  const taken = new Set(sorted.filter((text) => text.length <= most));
  const shorts = new Map<string, string>();
  sorted.forEach((text, i) => {
    if (text.length <= most) return;
    const [before = "", after = ""] = [sorted[i - 1], sorted[i + 1]];
    const short = around(text, Math.max(sharedStart(text, before), sharedStart(text, after)), most);
    // Texts that differ in places far apart may still come out alike.
    let free = short;
    for (let serial = i + 1; taken.has(free); serial++) free = `${short} #${serial}`;
    taken.add(free);
    shorts.set(text, free);
  });
  return (text) => shorts.get(text) ?? text;
}
