import { type ComponentChildren, type JSX, render } from "preact";
import { toCsv } from "../csv";
import type { Cell } from "../types";
import type { Column } from "./columns";
import { toastError } from "./feedback";
import { Icon } from "./Icon";

function textOf(shown: ComponentChildren): string {
  const box = document.createElement("div");
  render(shown, box);
  const text = box.textContent.trim();
  render(null, box);
  return text;
}

function cellsOf<Row>(columns: Column<Row>[], rows: Row[]): (Cell | undefined)[][] {
  const named = columns.filter(({ name, title }) => name || typeof title === "string");
  const readers = named.map(
    ({ exported, value, show }) => exported ?? value ?? ((row: Row) => textOf(show(row))),
  );
  return [
    named.map(({ name, title }) => name ?? String(title)),
    ...rows.map((row) => readers.map((read) => read(row))),
  ];
}

function save(text: string, fileName: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  link.download = fileName;
  link.click();
  // The browser reads it some time after the click.
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export function Export<Row>(props: {
  label: string;
  columns: Column<Row>[];
  rows: () => Promise<Row[]>;
}): JSX.Element {
  const fileName = `${props.label.toLowerCase().replaceAll(" ", "-")}.csv`;
  const run = async () => save(toCsv(cellsOf(props.columns, await props.rows())), fileName);
  return (
    <button
      type="button"
      class="quiet"
      title={`Save as ${fileName}`}
      onClick={() => run().catch(toastError)}
    >
      <Icon name="download" />
      CSV
    </button>
  );
}
