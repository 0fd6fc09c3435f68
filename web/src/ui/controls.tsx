import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { count } from "../format";
import { queryValue, setQuery } from "../router";
import { Icon } from "./Icon";

// Each of these is one parameter of the address. A change goes back to the first page.

export function SearchBox({ label }: { label: string }): JSX.Element {
  const current = queryValue("search");
  const [text, setText] = useState(current);
  const timer = useRef(0);
  useEffect(() => setText(current), [current]);
  useEffect(() => () => clearTimeout(timer.current), []);
  const type = (search: string) => {
    setText(search);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => setQuery({ search, offset: "" }), 120);
  };
  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={text}
        onInput={(event) => type(event.currentTarget.value)}
      />
      <kbd>/</kbd>
    </label>
  );
}

export function Choice(props: {
  name: string;
  label: string;
  /** Values and their labels. The first is shown when the address has none. */
  options: [string, string][];
}): JSX.Element {
  return (
    <select
      aria-label={props.label}
      value={queryValue(props.name) || props.options[0]?.[0]}
      onChange={(event) => setQuery({ [props.name]: event.currentTarget.value, offset: "" })}
    >
      {props.options.map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}

export function Switch(props: { name: string; children: ComponentChildren }): JSX.Element {
  return (
    <label class="switch">
      <input
        type="checkbox"
        checked={queryValue(props.name) !== ""}
        onChange={(event) => setQuery({ [props.name]: event.currentTarget.checked ? 1 : "" })}
      />
      {props.children}
    </label>
  );
}

export const offsetInAddress = (): number => Math.max(Number(queryValue("offset")) || 0, 0);

export function Pager({ total, size }: { total: number; size: number }): JSX.Element | null {
  const offset = offsetInAddress();
  if (total <= size && offset === 0) return null;
  return (
    <nav class="pager" aria-label="Pages">
      <span>
        {count(Math.min(offset + 1, total))}–{count(Math.min(offset + size, total))} of{" "}
        {count(total)}
      </span>
      <button
        type="button"
        disabled={offset === 0}
        onClick={() => setQuery({ offset: Math.max(Math.min(offset, total) - size, 0) || "" })}
      >
        Previous
      </button>
      <button
        type="button"
        disabled={offset + size >= total}
        onClick={() => setQuery({ offset: offset + size })}
      >
        Next
      </button>
    </nav>
  );
}
