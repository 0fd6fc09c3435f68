/** A seeded source of numbers from 0 up to 1. */
export function randomOf(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

export const pick = (random, items) => items[Math.floor(random() * items.length)];
