import type { ComponentChildren, JSX } from "preact";

export function Heading(props: {
  title: string;
  /** The views above this one: labels and addresses. */
  trail?: [string, string][];
  badge?: ComponentChildren;
  /** Actions. */
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <div class="heading">
      {props.trail?.map(([label, address]) => (
        <a key={address} class="crumb" href={address}>
          {label}
        </a>
      ))}
      <h1>{props.title}</h1>
      {props.badge}
      <div class="actions">{props.children}</div>
    </div>
  );
}

export function Card(props: {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <section class="card" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.aside}
      </header>
      {props.children}
    </section>
  );
}

/** A row whose value is empty is left out. */
export function Facts({ rows }: { rows: [string, ComponentChildren][] }): JSX.Element {
  return (
    <dl class="facts">
      {rows.map(
        ([label, value]) =>
          value && (
            <div key={label}>
              <dt>{label}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function Tabs(props: { tabs: [string, string][]; current: string }): JSX.Element {
  return (
    <nav class="tabs" aria-label="Views">
      {props.tabs.map(([label, address]) => (
        <a key={label} href={address} aria-current={label === props.current ? "page" : undefined}>
          {label}
        </a>
      ))}
    </nav>
  );
}
