import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ApiError } from "./api";
import { follow } from "./follow";

export interface Watched<T> {
  /** The last answer, which stays while the next is on its way. */
  data: T | undefined;
  error: ApiError | undefined;
  refresh: () => void;
}

/**
 * Gets `path`, and then each new answer as the service pushes it. A change in the store comes at
 * once; at what lies in files the service looks every `interval` milliseconds. With 0 there is only
 * the first answer.
 */
export function useWatch<T>(path: string, interval: number): Watched<T> {
  const [state, setState] = useState<{ data?: T; error?: ApiError }>({});
  const [round, setRound] = useState(0);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a new round is a new request.
  useLayoutEffect(() => {
    const controller = new AbortController();
    follow<T>(path, interval, controller.signal, {
      onData: (data) => setState({ data }),
      onError: (error) => setState((last) => (error.status === 0 ? { ...last, error } : { error })),
    });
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

/** The time, every `period` milliseconds while `ticking`. */
export function useNow(ticking: boolean, period = 1000): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    if (!ticking) return;
    const timer = setInterval(() => setTick((tick) => tick + 1), period);
    return () => clearInterval(timer);
  }, [ticking, period]);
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
