import "./controls.css";
import type { ComponentChildren, JSX } from "preact";
import { useEffect } from "preact/hooks";
import type { Query } from "../api";
import { capitalised, count } from "../format";
import { queryNumber, queryValue, setQuery, useDraft } from "../router";
import { Icon } from "./Icon";

// Each of these is one parameter of the address. A change goes back to the first page.

/** Escape empties it. */
export function Field(props: {
  name: string;
  label: string;
  placeholder: string;
  class?: string;
  also?: Query | undefined;
}): JSX.Element {
  const [text, change] = useDraft(props.name, props.also);
  return (
    <input
      type="search"
      class={props.class}
      aria-label={props.label}
      placeholder={props.placeholder}
      value={text}
      onInput={(event) => change(event.currentTarget.value)}
      onKeyDown={(event) => event.key === "Escape" && !event.isComposing && change("", 0)}
    />
  );
}

export function SearchBox(props: { label: string; name?: string; also?: Query }): JSX.Element {
  const { label, name = "search", also } = props;
  return (
    <div class="search">
      <Icon name="search" />
      <Field name={name} label={label} placeholder={label} also={also} />
      <kbd>/</kbd>
    </div>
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

export function StateChoice({ states }: { states: string[] }): JSX.Element {
  const options = states.map((state): [string, string] => [state, capitalised(state)]);
  return <Choice name="state" label="State" options={[["", "All states"], ...options]} />;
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

export const offsetInAddress = (name = "offset"): number =>
  Math.max(Math.floor(queryNumber(name) ?? 0), 0);

/** The address's offset, or that of the last page if there are no longer so many rows. */
export function offsetWithin(total: number, size: number, name = "offset"): number {
  const offset = offsetInAddress(name);
  return offset < total ? offset : Math.max(Math.ceil(total / size) - 1, 0) * size;
}

/** It moves the address back from a page that has become empty. */
export function Pager(props: { total: number; size: number; name?: string }): JSX.Element | null {
  const { total, size, name = "offset" } = props;
  const offset = offsetWithin(total, size, name);
  const turn = (to: number) => setQuery({ [name]: Math.max(to, 0) || "" });
  useEffect(() => {
    if (offsetInAddress(name) > 0 && offsetInAddress(name) >= total) turn(offset);
  });
  if (total <= size && offset === 0) return null;
  return (
    <nav class="pager" aria-label="Pages">
      <span>
        {count(offset + 1)}–{count(Math.min(offset + size, total))} of {count(total)}
      </span>
      <button type="button" disabled={offset === 0} onClick={() => turn(offset - size)}>
        Previous
      </button>
      <button type="button" disabled={offset + size >= total} onClick={() => turn(offset + size)}>
        Next
      </button>
    </nav>
  );
}
