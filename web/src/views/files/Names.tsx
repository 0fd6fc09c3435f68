import type { JSX } from "preact";
import { count } from "../../format";

const MOST_NAMES = 100;

/** What a question is about. */
export function Names({ names }: { names: string[] }): JSX.Element {
  return (
    <ul class="names">
      {names.slice(0, MOST_NAMES).map((name) => (
        <li key={name}>
          <code>{name}</code>
        </li>
      ))}
      {names.length > MOST_NAMES && <li>and {count(names.length - MOST_NAMES)} more</li>}
    </ul>
  );
}
