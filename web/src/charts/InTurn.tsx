import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

// The charts that have something new to draw, in the order in which they asked.
const waiting = new Map<unknown, () => void>();
let isAsked = false;

function askForFrame(): void {
  if (isAsked || waiting.size === 0) return;
  isAsked = true;
  requestAnimationFrame(() => {
    isAsked = false;
    const [[chart, draw] = []] = waiting;
    waiting.delete(chart);
    draw?.();
    askForFrame();
  });
}

/** Draws one chart in each frame, so that a page of large ones still answers keys between them. */
export function InTurn({
  height,
  children,
}: {
  height: number;
  children: JSX.Element;
}): JSX.Element {
  const [shown, setShown] = useState<JSX.Element | undefined>(undefined);
  useLayoutEffect(() => {
    waiting.set(setShown, () => setShown(children));
    askForFrame();
  }, [children]);
  useLayoutEffect(() => () => void waiting.delete(setShown), []);
  return <div style={{ minHeight: `${height}px` }}>{shown}</div>;
}
