import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import type { Message } from "./copies";

const MOST_MESSAGES = 100;

/** A job file, with each message level with its line, or below the one before if that is long. */
export function Editor(props: {
  text: string;
  messages: Message[];
  onChange: (text: string) => void;
}): JSX.Element {
  const area = useRef<HTMLTextAreaElement>(null);
  const lines = props.text.split("\n");
  const messages = props.messages.toSorted((a, b) => a.line - b.line).slice(0, MOST_MESSAGES);
  const rowOf = (message: Message | undefined) => Math.max((message?.line ?? 0) - 1, 0);
  const goTo = (message: Message) => {
    const start = lines.slice(0, rowOf(message)).reduce((sum, line) => sum + line.length + 1, 0);
    area.current?.setSelectionRange(start, start + (lines[rowOf(message)]?.length ?? 0));
    area.current?.focus();
  };
  return (
    <div class="editor">
      <div class="source">
        {messages.map(
          ({ line, severity, text }) =>
            line > 0 && (
              <div
                key={`${line} ${text}`}
                class={`mark ${severity}`}
                style={{ "--rows": line - 1 }}
              />
            ),
        )}
        <pre aria-hidden="true">{lines.map((_, i) => i + 1).join("\n")}</pre>
        <textarea
          ref={area}
          aria-label="Job file"
          rows={lines.length + 1}
          wrap="off"
          spellcheck={false}
          autocapitalize="off"
          value={props.text}
          onInput={(event) => props.onChange(event.currentTarget.value)}
        />
      </div>
      <ul aria-label="Messages" style={{ "--rows": rowOf(messages[0]) }}>
        {messages.map((message, i) => (
          <li
            key={`${message.line} ${message.text}`}
            style={{ "--rows": Math.max(rowOf(messages[i + 1]) - rowOf(message), 0) }}
          >
            <button type="button" class={message.severity} onClick={() => goTo(message)}>
              {message.line > 0 && `Line ${message.line}: `}
              {message.text}
            </button>
          </li>
        ))}
      </ul>
    </div>
  );
}
