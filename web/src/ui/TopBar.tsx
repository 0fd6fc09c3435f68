import type { JSX } from "preact";
import { signOut } from "../api";
import { useCaller } from "../caller";
import { href } from "../router";
import { toggleTheme, useTheme } from "../theme";
import { Icon } from "./Icon";
import { Shortcuts } from "./Shortcuts";

// Each label's sections, of which it leads to the first.
const SECTIONS = {
  Jobs: ["jobs", "compare"],
  Pipelines: ["pipelines", "schedules"],
  Experiments: ["experiments"],
  Models: ["models"],
  Buckets: ["buckets"],
  Queue: ["queue", "machines"],
};

export function TopBar({ section }: { section: string }): JSX.Element {
  const other = useTheme() === "dark" ? "light" : "dark";
  return (
    <header class="top">
      <a class="brand" href={href(["jobs"])}>
        <img src="/console/assets/icon.svg" alt="" width="24" height="24" />
        shunter
      </a>
      <nav aria-label="Sections">
        {Object.entries(SECTIONS).map(([label, sections]) => (
          <a
            key={label}
            href={href(sections.slice(0, 1))}
            aria-current={sections.includes(section) ? "page" : undefined}
          >
            {label}
          </a>
        ))}
      </nav>
      <span class="member">{useCaller()?.name}</span>
      <Shortcuts />
      <button type="button" class="quiet" title={`Use the ${other} theme`} onClick={toggleTheme}>
        <Icon name={other} />
      </button>
      <button type="button" class="quiet" title="Sign out" onClick={signOut}>
        <Icon name="leave" />
      </button>
    </header>
  );
}
