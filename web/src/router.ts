import { useState } from "preact/hooks";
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
  if (!plain || event.defaultPrevented || link?.target || !address.startsWith(BASE)) return;
  event.preventDefault();
  if (link?.pathname !== location.pathname) scrollTo(0, 0);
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
