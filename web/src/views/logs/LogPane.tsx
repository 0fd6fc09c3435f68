import "./logs.css";
import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Query } from "../../api";
import { Lines } from "./Lines";
import { LogFeed } from "./logFeed";

const NEAR = 400;

function statusOf(feed: LogFeed, filter: Query): string {
  const filtered = Boolean(filter.search || filter.severity);
  if (feed.error) return feed.error.message;
  if (feed.searching) return filtered ? "Searching…" : "Loading…";
  if (feed.lineCount === 0 && filtered)
    return feed.ended ? "No line matches." : "No line matches yet.";
  if (feed.hasLater) return "There is more below.";
  if (feed.ended) return `The ${filter.trial ? "trial" : "job"} has ended.`;
  return feed.paused ? "Paused while you read. Scroll down to go on." : "Waiting for new lines…";
}

export function LogPane({ filter }: { filter: Query }): JSX.Element {
  const [, setChanges] = useState(0);
  const key = JSON.stringify(filter);
  const feed = useMemo(() => new LogFeed(JSON.parse(key), () => setChanges((n) => n + 1)), [key]);
  const pane = useRef<HTMLDivElement>(null);
  // A block in view, and how far below the pane's top it is. It stays there while others come and go.
  const anchor = useRef<{ block: HTMLElement; offset: number } | undefined>(undefined);
  const placedAt = useRef(0);

  useLayoutEffect(() => {
    feed.open(true);
    return () => feed.close();
  }, [feed]);
  const dropAnchor = (element: HTMLElement) => {
    const block = [...element.querySelectorAll<HTMLElement>(".block")].find(
      (one) => one.offsetTop + one.offsetHeight > element.scrollTop,
    );
    anchor.current = block && { block, offset: block.offsetTop - element.scrollTop };
  };
  useLayoutEffect(() => {
    const element = pane.current;
    if (!element) return;
    // The reader has scrolled up, and the event has yet to come. That must not be undone.
    const furthest = element.scrollHeight - element.clientHeight;
    const pulledUp = element.scrollTop < Math.min(placedAt.current, furthest) - 1;
    if (pulledUp && anchor.current?.block.isConnected) feed.following = false;
    else if (feed.following) element.scrollTop = element.scrollHeight;
    else if (!anchor.current?.block.isConnected) element.scrollTop = 0;
    else element.scrollTop = anchor.current.block.offsetTop - anchor.current.offset;
    placedAt.current = element.scrollTop;
    dropAnchor(element);
  });
  const scrolled = (element: HTMLElement) => {
    if (Math.abs(element.scrollTop - placedAt.current) < 1) return;
    placedAt.current = element.scrollTop;
    dropAnchor(element);
    const below = element.scrollHeight - element.scrollTop - element.clientHeight;
    feed.following = below < 4 && !feed.hasLater;
    if (element.scrollTop < NEAR) feed.earlier();
    if (below < NEAR) feed.later();
  };

  return (
    <div class="log">
      <div
        ref={pane}
        class="lines"
        role="log"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so keys must reach it.
        tabIndex={0}
        onScroll={(event) => scrolled(event.currentTarget)}
      >
        {feed.blocks.map((block) => (
          <Lines key={block.id} lines={block.lines} search={String(filter.search ?? "")} />
        ))}
      </div>
      <footer>
        <span role="status">{statusOf(feed, filter)}</span>
        <button type="button" onClick={() => feed.open(false)}>
          Start
        </button>
        <button type="button" onClick={() => feed.open(true)}>
          End
        </button>
      </footer>
    </div>
  );
}
