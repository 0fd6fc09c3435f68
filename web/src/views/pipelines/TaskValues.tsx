import type { ComponentChildren, JSX } from "preact";
import { count } from "../../format";
import { naturally } from "../../text";
import { Facts } from "../../ui/layout";
import { Uri } from "../../ui/Uri";
import { type Artifact, textOf, type Values } from "./tasks";

const MOST_ARTIFACTS = 50;
const LONGEST_VALUE = 10_000;

function Value({ value }: { value: unknown }): JSX.Element {
  const text = value === "" ? '""' : textOf(value);
  const hidden = text.length - LONGEST_VALUE;
  return (
    <code class="clipped">
      {text.slice(0, LONGEST_VALUE)}
      {hidden > 0 && `… and ${count(hidden)} more characters`}
    </code>
  );
}

function Artifacts({ artifacts }: { artifacts: Artifact[] }): JSX.Element {
  return (
    <ul>
      {artifacts.slice(0, MOST_ARTIFACTS).map(({ name, uri, schemaTitle, metadata = {} }) => (
        <li key={name}>
          {uri && <Uri uri={uri} />} <span class="muted">{schemaTitle}</span>
          {Object.keys(metadata).length > 0 && <Value value={metadata} />}
        </li>
      ))}
      {artifacts.length > MOST_ARTIFACTS && (
        <li>and {count(artifacts.length - MOST_ARTIFACTS)} more</li>
      )}
    </ul>
  );
}

/** A task's inputs or outputs. */
export function TaskValues({
  title,
  values,
}: {
  title: string;
  values: Values | undefined;
}): JSX.Element | null {
  const rows: [string, ComponentChildren][] = [];
  for (const [name, value] of Object.entries(values?.parameters ?? {}))
    rows.push([name, <Value key={name} value={value} />]);
  for (const [name, { artifacts = [] }] of Object.entries(values?.artifacts ?? {}))
    rows.push([name, <Artifacts key={name} artifacts={artifacts} />]);
  if (rows.length === 0) return null;
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      <Facts rows={rows.sort(([a], [b]) => naturally(a, b))} />
    </section>
  );
}
