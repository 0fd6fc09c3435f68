import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Query, withQuery } from "./api";
import { useWindowEvent } from "./hooks";

// All that a view shows is in its address, so any view can be bookmarked and sent to a colleague.
const BASE = "/console";
const MOVED = "shunter:moved";

export const href = (parts: string[], query: Query = {}): string =>
  withQuery([BASE, ...parts.map(encodeURIComponent)].join("/"), query);

export function go(address: string, { replace = false } = {}): void {
  history[replace ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new Event(MOVED));
}

export const queryValue = (name: string): string =>
  new URLSearchParams(location.search).get(name) ?? "";

/** This view's address, with some of its query changed. */
export const changed = (changes: Query): string =>
  withQuery(location.pathname, {
    ...Object.fromEntries(new URLSearchParams(location.search)),
    ...changes,
  });

export const setQuery = (changes: Query): void => go(changed(changes), { replace: true });

/** Nothing unless the address has a finite number there. */
export function queryNumber(name: string): number | undefined {
  const text = queryValue(name).trim();
  return text !== "" && Number.isFinite(Number(text)) ? Number(text) : undefined;
}

/** A list as one parameter. An item may hold commas, and "," alone is the empty list. */
export const listed = (items: Iterable<string>): string =>
  [...items].map((item) => item.replaceAll("%", "%25").replaceAll(",", "%2C")).join(",") || ",";

/** What `listed` wrote, or nothing if the address has no such parameter. */
export const queryList = (name: string): string[] | undefined => querySlots(name)?.filter(Boolean);

/** The same with its empty items, for a list in which an item's place has a meaning. */
export function querySlots(name: string): string[] | undefined {
  const text = queryValue(name);
  return text ? text.split(",").map(decoded) : undefined;
}

/**
 * A parameter that is typed or dragged. The address follows after a pause, and until then the draft
 * is shown, so a late render cannot take letters back. The address gets `also` with it, which
 * unless it is given goes back to the first page.
 */
export function useDraft(
  name: string,
  also: Query = { offset: "" },
): [string, (text: string, pause?: number) => void] {
  const [draft, setDraft] = useState<string | undefined>(undefined);
  const timer = useRef(0);
  useLayoutEffect(() => () => clearTimeout(timer.current), []);
  const change = (text: string, pause = 120) => {
    const { pathname } = location;
    setDraft(text);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => {
      if (location.pathname === pathname) setQuery({ ...also, [name]: text });
      setDraft(undefined);
    }, pause);
  };
  return [draft ?? queryValue(name), change];
}

function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function followLink(event: MouseEvent): void {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  const address = link?.getAttribute("href") ?? "";
  const plain = !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
  // A link in a chart is an SVG element, which has only its attributes in common with the others.
  const elsewhere = link?.hasAttribute("target") || !address.startsWith(BASE);
  if (!plain || event.defaultPrevented || elsewhere) return;
  event.preventDefault();
  if (new URL(address, location.href).pathname !== location.pathname) scrollTo(0, 0);
  go(address);
}

/** The parts of the path below the console's. The caller renders again when the address changes. */
export function usePath(): string[] {
  const [, setAddress] = useState(location.href);
  useWindowEvent(MOVED, () => setAddress(location.href));
  useWindowEvent("popstate", () => setAddress(location.href));
  useWindowEvent("click", (event) => followLink(event as MouseEvent));
  return location.pathname.slice(BASE.length).split("/").filter(Boolean).map(decoded);
}
