import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { useWindowEvent } from "../hooks";
import { go, href } from "../router";
import { toggleTheme } from "../theme";
import { Dialog } from "./Dialog";
import { Icon } from "./Icon";

const PLACES: Record<string, string> = { j: "jobs", e: "experiments", b: "buckets" };
const HELP: [string[], string][] = [
  [["/"], "Search this view"],
  [["j", "k"], "Next or previous row; Enter opens it"],
  [["[", "]"], "Previous or next tab"],
  [["g", "j"], "Go to the jobs"],
  [["g", "e"], "Go to the experiments"],
  [["g", "b"], "Go to the buckets"],
  [["t"], "Light or dark"],
  [["?"], "This list"],
];

function moveRow(step: number): void {
  const rows = [...document.querySelectorAll("main tbody tr")];
  const current = rows.findIndex((row) => row.contains(document.activeElement));
  const next = rows[Math.max(current + step, 0)];
  (next?.querySelector<HTMLElement>("a") ?? next?.querySelector("button, input"))?.focus();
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
