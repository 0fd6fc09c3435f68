import type { ComponentChildren } from "preact";
import { isNumeral } from "../csv";
import { naturally } from "../text";
import type { Cell } from "../types";

export interface Column<Row> {
  key: string;
  /** A column whose title is no plain text is left out of the CSV, unless it has a `name`. */
  title: ComponentChildren;
  /** Its heading in the CSV. */
  name?: string;
  show: (row: Row) => ComponentChildren;
  /** With it the column can be sorted. Rows that have none come last, either way. */
  value?: (row: Row) => Cell | undefined;
  /** In a sort by this column, rows of a lower group come first, either way. */
  group?: (row: Row) => number;
  /** What the CSV has. Without it that is the `value`, or else the text that is shown. */
  exported?: (row: Row) => Cell | undefined;
  /** The first click puts the greatest first. */
  descending?: boolean;
  /** It stays in view while the table is scrolled sideways. If none says so, the first does. */
  pinned?: boolean;
  class?: string;
}

/** For `exported`: a time as other programs read it, or nothing for 0. */
export const isoTime = (time: number | undefined): string =>
  time ? new Date(time).toISOString() : "";

/** Text such as "1e-3" counts as its number, unless that would lose digits of a long id. */
const sortKey = (cell: Cell | undefined): Cell | undefined =>
  typeof cell === "string" && cell.length < 16 && isNumeral(cell) ? Number(cell) : cell;

function compare(a: Cell, b: Cell): number {
  if (typeof a === "number" && typeof b === "number") return a - b || 0;
  return naturally(String(a), String(b));
}

/** `order` is a column's key, after `-` for descending. Equal rows keep their order. */
export function sorted<Row>(rows: Row[], columns: Column<Row>[], order: string): Row[] {
  const sign = order.startsWith("-") ? -1 : 1;
  const { value, group } = columns.find(({ key }) => key === order.replace(/^-/, "")) ?? {};
  if (!value) return rows;
  const keyed = rows.map((row) => {
    const key = sortKey(value(row));
    // Among numbers, text such as "nan" is no value either.
    const kind = key === undefined ? 2 : Number(typeof key !== "number");
    return { row, key: key ?? "", kind, group: group?.(row) ?? 0 };
  });
  keyed.sort((a, b) => a.group - b.group || a.kind - b.kind || sign * compare(a.key, b.key));
  return keyed.map(({ row }) => row);
}
