import type { ComponentChildren, JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { colourAt } from "../../charts/colours";
import { clock, count, moment } from "../../format";
import type { LogLine } from "../../types";

// A line may have 256 KiB, and a page of those would take seconds to lay out.
const LONGEST_SHOWN = 2000;
const MOST_MARKS = 20;

function highlighted(text: string, search: RegExp | undefined): ComponentChildren {
  if (!search) return text;
  const parts = text.split(search, 2 * MOST_MARKS);
  const rest = text.slice(parts.join("").length);
  return [...parts.map((part, i) => (i % 2 ? <mark key={i}>{part}</mark> : part)), rest];
}

/** Of a long line it shows the start, or what lies around the first match. */
function LongText({ text, search }: { text: string; search: RegExp | undefined }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  if (isOpen) return <span>{highlighted(text, search)}</span>;
  const start = Math.max((search ? text.search(search) : 0) - LONGEST_SHOWN / 2, 0);
  return (
    <span>
      {start > 0 && "…"}
      {highlighted(text.slice(start, start + LONGEST_SHOWN), search)}…{" "}
      <button type="button" onClick={() => setOpen(true)}>
        Show all {count(text.length)} characters
      </button>
    </span>
  );
}

function sourceOf(line: LogLine): JSX.Element {
  const [pool = 0, index = 0] = line.task.match(/\d+/g)?.map(Number) ?? [];
  const shade = pool + index + (Number(line.trial) || 0);
  const style = line.task === "service" ? undefined : { "--source": colourAt(shade) };
  return (
    <span class="source" style={style}>
      {line.trial ? `trial ${line.trial} ${line.task}` : line.task}
    </span>
  );
}

/** The service has made their text plain, the same as it searches and saves it. */
export function Lines({ lines, search }: { lines: LogLine[]; search: string }): JSX.Element {
  return useMemo(() => {
    const literal = search.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    const pattern = search ? new RegExp(`(${literal})`, "iu") : undefined;
    return (
      <div class="block">
        {lines.map((line, index) => (
          <div key={index} class={`line ${line.severity.toLowerCase()}`}>
            <time title={moment(line.time)}>{clock(line.time, true)}</time>
            {sourceOf(line)}
            {line.text.length > LONGEST_SHOWN ? (
              <LongText text={line.text} search={pattern} />
            ) : (
              <span>{highlighted(line.text, pattern)}</span>
            )}
          </div>
        ))}
      </div>
    );
  }, [lines, search]);
}
