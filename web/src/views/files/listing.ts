import { useEffect, useMemo, useState } from "preact/hooks";
import { call, sleep, whenVisible, withQuery } from "../../api";
import { useWatch, type Watched } from "../../hooks";
import { objectsOf } from "./storage";

// The service lists names in the order of their bytes, 1,000 to a page. A folder can be sorted in
// any other way only once all its pages are here.
const MOST_PAGES = 10;
const LATER_PAGES_INTERVAL = 10_000;

interface Page {
  prefixes?: string[];
  items?: { name: string; size: string; updated: string }[];
  nextPageToken?: string;
}

/** A folder's name ends in a slash, and it has nothing else. */
export interface Entry {
  name: string;
  size?: number;
  updated?: number;
}

export interface Listing {
  entries: Entry[];
  rest: "none" | "coming" | "left out";
}

function entriesOf({ prefixes = [], items = [] }: Page, prefix: string): Entry[] {
  const files = items.map(({ name, size, updated }) => ({
    name,
    size: Number(size),
    updated: Date.parse(updated),
  }));
  return [...prefixes.map((name) => ({ name })), ...files]
    .filter(({ name }) => name !== prefix)
    .map((entry) => ({ ...entry, name: entry.name.slice(prefix.length) }));
}

async function pagesFrom(path: string, first: string, signal: AbortSignal): Promise<Page[]> {
  const pages: Page[] = [];
  for (let pageToken: string | undefined = first; pageToken && pages.length < MOST_PAGES - 1; ) {
    const page: Page = await call("GET", withQuery(path, { pageToken }), { signal });
    pages.push(page);
    pageToken = page.nextPageToken;
  }
  return pages;
}

/** What lies in the folder `prefix` and begins with `start`, by the names in that folder. */
export function useListing(bucket: string, prefix: string, start: string): Watched<Listing> {
  const fields = "prefixes,nextPageToken,items(name,size,updated)";
  const path = withQuery(objectsOf(bucket), { prefix: prefix + start, delimiter: "/", fields });
  const first = useWatch<Page>(path, 3000);
  const next = first.data?.nextPageToken;
  const [later, setLater] = useState<{ path: string; pages: Page[] } | undefined>(undefined);
  const [round, setRound] = useState(0);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a new round is a new request.
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    (async () => {
      for (; next && !signal.aborted; await whenVisible()) {
        // The first page tells of an outage or a refusal.
        const pages = await pagesFrom(path, next, signal).catch(() => undefined);
        if (pages && !signal.aborted) setLater({ path, pages });
        await sleep(LATER_PAGES_INTERVAL);
      }
    })();
    return () => controller.abort();
  }, [path, next, round]);
  const data = useMemo((): Listing | undefined => {
    if (!first.data) return undefined;
    const pages = [first.data, ...(next && later?.path === path ? later.pages : [])];
    // Pages that were read at different times may overlap.
    const entries = new Map(
      pages.flatMap((page) => entriesOf(page, prefix)).map((one) => [one.name, one]),
    );
    const hasMore = pages.length < MOST_PAGES ? "coming" : "left out";
    return { entries: [...entries.values()], rest: pages.at(-1)?.nextPageToken ? hasMore : "none" };
  }, [first.data, next, later, path, prefix]);
  const refresh = () => {
    first.refresh();
    setRound(round + 1);
  };
  return { data, error: first.error, refresh };
}
