import type { ComponentChildren, JSX } from "preact";
import { queryValue, setQuery } from "../router";
import type { Cell } from "../types";
import { offsetInAddress, Pager } from "./controls";

export interface Column<Row> {
  key: string;
  title: ComponentChildren;
  show: (row: Row) => ComponentChildren;
  /** With it the column can be sorted. Rows that have none come last, either way. */
  value?: (row: Row) => Cell | undefined;
  /** The first click puts the greatest first. */
  descending?: boolean;
  class?: string;
}

function compare(a: Cell, b: Cell): number {
  if (typeof a === "number" && typeof b === "number") return a - b;
  return String(a).localeCompare(String(b), "en", { numeric: true });
}

function sorted<Row>(rows: Row[], columns: Column<Row>[], order: string): Row[] {
  const sign = order.startsWith("-") ? -1 : 1;
  const value = columns.find((column) => column.key === order.replace(/^-/, ""))?.value;
  if (!value) return rows;
  // Among numbers, text such as "nan" is no value either.
  const numeric = rows.some((row) => typeof value(row) === "number");
  const rank = (cell: Cell | undefined) =>
    Number(cell === undefined) + Number(numeric && typeof cell !== "number");
  return rows.toSorted((one, other) => {
    const [a, b] = [value(one), value(other)];
    return rank(a) - rank(b) || sign * compare(a ?? "", b ?? "");
  });
}

function Head<Row>({ column, order }: { column: Column<Row>; order: string }): JSX.Element {
  const { key } = column;
  const direction = { [key]: "ascending" as const, [`-${key}`]: "descending" as const }[order];
  const down = direction ? direction === "ascending" : column.descending;
  const sort = () => setQuery({ sort: down ? `-${key}` : key, offset: "" });
  return (
    <th scope="col" class={column.class} aria-sort={direction}>
      {column.value ? (
        <button type="button" onClick={sort}>
          {column.title}
        </button>
      ) : (
        column.title
      )}
    </th>
  );
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  keyOf: (row: Row) => string;
  /** A column's key, after `-` for descending. It holds until the address has another. */
  order?: string;
  pageSize?: number;
  isMarked?: (row: Row) => boolean;
}

export function Table<Row>(props: Props<Row>): JSX.Element {
  const { columns, pageSize } = props;
  const order = queryValue("sort") || (props.order ?? "");
  const all = sorted(props.rows, columns, order);
  const rows = pageSize ? all.slice(offsetInAddress(), offsetInAddress() + pageSize) : all;
  return (
    <>
      <div class="table">
        <table aria-label={props.label}>
          <thead>
            <tr>
              {columns.map((column) => (
                <Head key={column.key} column={column} order={order} />
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row) => (
              <tr key={props.keyOf(row)} class={props.isMarked?.(row) ? "marked" : undefined}>
                {columns.map((column) => (
                  <td key={column.key} class={column.class}>
                    {column.show(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {pageSize && <Pager total={all.length} size={pageSize} />}
    </>
  );
}
