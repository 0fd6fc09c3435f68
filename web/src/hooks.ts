import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { ApiError, call, sleep, whenVisible, withQuery } from "./api";

interface Versioned {
  version?: string;
  unchanged?: boolean;
  loading?: boolean;
}

export interface Polled<T> {
  /** The last answer, which stays while the next is on its way. */
  data: T | undefined;
  error: ApiError | undefined;
  refresh: () => void;
}

/** Gets `path` now, and again every so many milliseconds unless that is 0. */
export function usePoll<T>(path: string, interval: number): Polled<T> {
  const [state, setState] = useState<{ data?: T; error?: ApiError }>({});
  const [round, setRound] = useState(0);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a new round is a new request.
  useLayoutEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    (async () => {
      for (let seen: string | undefined; !signal.aborted; await whenVisible()) {
        const start = performance.now();
        try {
          const data = await call<T & Versioned>("GET", withQuery(path, { seen }), { signal });
          if (signal.aborted) return;
          if (!data.unchanged) {
            seen = data.version;
            setState({ data });
          }
          if (data.loading) continue;
          if (interval === 0) return;
        } catch (error) {
          if (signal.aborted || !(error instanceof ApiError)) return;
          seen = undefined;
          setState((last) => (error.status === 0 ? { ...last, error } : { error }));
        }
        await sleep(Math.max(interval || 2000, 4 * (performance.now() - start)));
      }
    })();
    return () => controller.abort();
  }, [path, interval, round]);
  return { data: state.data, error: state.error, refresh: () => setRound((count) => count + 1) };
}

export function useWindowEvent(name: string, listener: (event: Event) => void): void {
  const latest = useRef(listener);
  latest.current = listener;
  useLayoutEffect(() => {
    const relay = (event: Event) => latest.current(event);
    addEventListener(name, relay);
    return () => removeEventListener(name, relay);
  }, [name]);
}

/** The time, each second while `ticking`. */
export function useNow(ticking: boolean): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    if (!ticking) return;
    const timer = setInterval(() => setTick((tick) => tick + 1), 1000);
    return () => clearInterval(timer);
  }, [ticking]);
  return Date.now();
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · shunter`;
  }, [title]);
}

export function useWidth(): [RefObject<HTMLDivElement | null>, number] {
  const box = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return;
    setWidth(element.clientWidth);
    const observer = new ResizeObserver(() => setWidth(element.clientWidth));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return [box, width];
}
