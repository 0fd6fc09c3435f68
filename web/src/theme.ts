import { useState } from "preact/hooks";
import { useWindowEvent } from "./hooks";

const THEME_KEY = "shunter.theme";
const CHANGED = "shunter:theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

type Theme = "light" | "dark";

function chosen(): Theme {
  const stored = localStorage.getItem(THEME_KEY) ?? (systemIsDark.matches ? "dark" : "light");
  return stored === "dark" ? "dark" : "light";
}

function apply(): void {
  document.documentElement.dataset.theme = chosen();
  dispatchEvent(new Event(CHANGED));
}

export function startTheme(): void {
  systemIsDark.addEventListener("change", apply);
  apply();
}

export function toggleTheme(): void {
  localStorage.setItem(THEME_KEY, chosen() === "dark" ? "light" : "dark");
  apply();
}

/** For what is drawn on a canvas, and so must be drawn again when the theme changes. */
export function useTheme(): Theme {
  const [theme, setTheme] = useState(chosen);
  useWindowEvent(CHANGED, () => setTheme(chosen()));
  return theme;
}

export const cssValue = (name: string): string =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
