import { apart } from "../format";
import { shortened } from "../text";
import type { Cell } from "../types";
import type { Column } from "./columns";

const LONGEST_TEXT = 28;

function formatOf(cells: (Cell | undefined)[]): (cell: Cell | undefined) => string {
  const short = shortened(
    cells.filter((cell) => typeof cell === "string"),
    LONGEST_TEXT,
  );
  const show = apart(cells);
  return (cell) => (typeof cell === "string" ? short(cell) : show(cell));
}

/** A column of users' values. Those that differ among `rows` read differently, though shortened. */
export function cellColumn<Row>(
  key: string,
  title: string,
  rows: Row[],
  value: (row: Row) => Cell | undefined,
): Column<Row> {
  // A column that is only exported needs none.
  let format: ReturnType<typeof formatOf> | undefined;
  const show = (row: Row) => {
    format ??= formatOf(rows.map(value));
    return <span title={String(value(row) ?? "")}>{format(value(row))}</span>;
  };
  return { key, title, class: "number", value, show };
}
