import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { count } from "../../format";
import { queryValue, setQuery } from "../../router";
import { matches } from "../../text";
import { type Choice, MOST_CHOSEN } from "./choice";

const MOST_LISTED = 300;

/** For a job, whose curves have no table beside them to tick. */
export function Chooser({ groups, choice }: { groups: string[]; choice: Choice }): JSX.Element {
  const [search, setSearch] = useState("");
  const chosen = choice.chosen.filter((name) => groups.includes(name));
  const found = groups.filter((name) => matches(name, search));
  const toggle = (name: string) =>
    choice.choose(chosen.includes(name) ? chosen.filter((one) => one !== name) : [...chosen, name]);
  return (
    <details class="card chooser">
      <summary>
        Choose runs{" "}
        <span class="muted">
          {count(chosen.length)} of {count(groups.length)}
        </span>
      </summary>
      <div class="toolbar">
        <input
          aria-label="Find a run"
          placeholder="Find a run"
          value={search}
          onInput={(event) => setSearch(event.currentTarget.value)}
        />
        <button type="button" onClick={() => choice.choose([])}>
          None
        </button>
        <button type="button" disabled={!queryValue("runs")} onClick={() => setQuery({ runs: "" })}>
          The first {Math.min(groups.length, MOST_CHOSEN)}
        </button>
      </div>
      <ul>
        {found.slice(0, MOST_LISTED).map((name) => (
          <li key={name}>
            <label class="switch">
              <input
                type="checkbox"
                style={{ accentColor: choice.colourOf(name) }}
                checked={chosen.includes(name)}
                disabled={chosen.length >= MOST_CHOSEN && !chosen.includes(name)}
                onChange={() => toggle(name)}
              />
              {name}
            </label>
          </li>
        ))}
        {found.length > MOST_LISTED && (
          <li class="muted">and {count(found.length - MOST_LISTED)} more</li>
        )}
      </ul>
    </details>
  );
}
