import type { JSX } from "preact";
import { queryValue, setQuery } from "../router";

/**
 * For a list of Google's API, which has tokens for its pages and no count. The token is the
 * address's `offset`, so that a change of filter drops it.
 */
export function TokenPager({ next }: { next: string | undefined }): JSX.Element | null {
  const isFirst = queryValue("offset") === "";
  if (isFirst && !next) return null;
  return (
    <nav class="pager" aria-label="Pages">
      <button type="button" disabled={isFirst} onClick={() => setQuery({ offset: "" })}>
        First
      </button>
      <button type="button" disabled={!next} onClick={() => setQuery({ offset: next })}>
        Next
      </button>
    </nav>
  );
}
