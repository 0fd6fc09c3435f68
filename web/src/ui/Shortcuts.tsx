import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { useWindowEvent } from "../hooks";
import { go, href } from "../router";
import { toggleTheme } from "../theme";
import { Dialog } from "./Dialog";
import { Icon } from "./Icon";

const PLACES: Record<string, string> = {
  j: "jobs",
  p: "pipelines",
  e: "experiments",
  m: "models",
  b: "buckets",
  q: "queue",
};
const HELP: [string[], string][] = [
  [["/"], "Search this view"],
  [["j", "k"], "Next or previous row; Enter opens it"],
  [["[", "]"], "Previous or next tab"],
  ...Object.entries(PLACES).map(([key, place]): [string[], string] => [
    ["g", key],
    `Go to the ${place}`,
  ]),
  [["t"], "Light or dark"],
  [["?"], "This list"],
];

const controlOf = (row: HTMLElement): HTMLElement | null =>
  row.matches("a") ? row : (row.querySelector("a") ?? row.querySelector("button, input:enabled"));

/** With the focus in no row, it begins at the first that is in sight. */
function moveRow(step: number): void {
  const rows = [
    ...document.querySelectorAll<HTMLElement>("main tbody tr, main a[data-row]"),
  ].filter((row) => row.offsetParent && controlOf(row));
  const current = rows.findIndex((row) => row.contains(document.activeElement));
  const inSight = (row: HTMLElement) => row.getBoundingClientRect().top > 0;
  const next = current < 0 ? rows.find(inSight) : rows[current + step];
  const control = next && controlOf(next);
  control?.focus({ preventScroll: true });
  // Unlike focusing, this heeds the padding that keeps it clear of what sticks to the edges.
  control?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function moveTab(step: number): void {
  const tabs = [...document.querySelectorAll<HTMLElement>(".tabs a")];
  tabs[tabs.findIndex((tab) => tab.ariaCurrent) + step]?.click();
}

export function Shortcuts(): JSX.Element {
  const [helping, setHelping] = useState(false);
  const lastKey = useRef("");
  const actions: Record<string, () => void> = {
    "/": () => document.querySelector<HTMLElement>("main input[type=search]")?.focus(),
    "?": () => setHelping(true),
    "[": () => moveTab(-1),
    "]": () => moveTab(1),
    j: () => moveRow(1),
    k: () => moveRow(-1),
    t: toggleTheme,
  };
  useWindowEvent("keydown", (event) => {
    const { key, target, ctrlKey, metaKey, altKey } = event as KeyboardEvent;
    const field = "dialog[open], select, textarea, input:not([type=checkbox], [type=range])";
    if (target instanceof HTMLInputElement && key === "Escape") target.blur();
    if (ctrlKey || metaKey || altKey || (target instanceof Element && target.closest(field)))
      return;
    const place = lastKey.current === "g" ? PLACES[key] : undefined;
    const action = place ? () => go(href([place])) : actions[key];
    lastKey.current = key;
    if (action) event.preventDefault();
    action?.();
  });
  return (
    <>
      <button type="button" class="quiet" title="Keyboard shortcuts" onClick={actions["?"]}>
        <Icon name="keys" />
      </button>
      {helping && (
        <Dialog title="Keyboard shortcuts" onClose={() => setHelping(false)}>
          {HELP.map(([keys, meaning]) => (
            <p key={meaning} class="shortcut">
              <span>
                {keys.map((key) => (
                  <kbd key={key}>{key}</kbd>
                ))}
              </span>
              {meaning}
            </p>
          ))}
        </Dialog>
      )}
    </>
  );
}
