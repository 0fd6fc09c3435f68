import "./table.css";
import type { ComponentChildren, JSX } from "preact";
import { queryValue, setQuery } from "../router";
import { type Column, sorted } from "./columns";
import { offsetWithin, Pager } from "./controls";
import { Export } from "./Export";

export type { Column };

/** The rows that are ticked, by their keys. */
export interface Selection<Row> {
  keys: string[];
  onChange: (keys: string[]) => void;
  /** What a screen reader calls the row's box. */
  labelOf: (row: Row) => string;
  /** No more than so many can be ticked. */
  most?: number;
  colourOf?: (row: Row) => string | undefined;
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  keyOf: (row: Row) => string;
  /** A column's key, after `-` for descending. It holds until the address has another. */
  order?: string;
  pageSize?: number;
  /** It goes before `sort` and `offset` in the address, for a view that has several tables. */
  prefix?: string;
  isMarked?: (row: Row) => boolean;
  selection?: Selection<Row>;
  /** The rows of the CSV, where `rows` is only one page of what the service has. */
  allRows?: () => Promise<Row[]>;
  /** The columns of the CSV, where it has more than are shown. */
  allColumns?: Column<Row>[];
  /** They are shown below the table, beside its own controls. */
  children?: ComponentChildren;
}

function Head<Row>(props: {
  column: Column<Row>;
  class: string;
  order: string;
  onSort: (order: string) => void;
}): JSX.Element {
  const { key, title, value, descending } = props.column;
  const isSorted = value && props.order.replace(/^-/, "") === key;
  const direction = props.order.startsWith("-") ? "descending" : "ascending";
  const down = isSorted ? direction === "ascending" : descending;
  return (
    <th scope="col" class={props.class} aria-sort={isSorted ? direction : undefined}>
      {value ? (
        <button type="button" onClick={() => props.onSort(down ? `-${key}` : key)}>
          {title}
        </button>
      ) : (
        title
      )}
    </th>
  );
}

/** The box of one row, or of all on the page. It clears them if any is ticked. */
function Tick<Row>(props: {
  selection: Selection<Row>;
  keys: string[];
  label: string;
  colour?: string | undefined;
}): JSX.Element {
  const { keys: all, onChange, most = Number.POSITIVE_INFINITY } = props.selection;
  const others = all.filter((key) => !props.keys.includes(key));
  const ticked = all.length - others.length;
  return (
    <input
      type="checkbox"
      aria-label={props.label}
      style={{ accentColor: props.colour }}
      checked={ticked > 0}
      indeterminate={ticked > 0 && ticked < props.keys.length}
      disabled={ticked === 0 && all.length >= most}
      onChange={() => onChange(ticked > 0 ? others : [...all, ...props.keys].slice(0, most))}
    />
  );
}

export function Table<Row>(props: Props<Row>): JSX.Element {
  const { label, columns, keyOf, pageSize, selection, prefix = "" } = props;
  const [sortName, offsetName] = [`${prefix}sort`, `${prefix}offset`];
  const order = queryValue(sortName) || (props.order ?? "");
  const all = sorted(props.rows, columns, order);
  const offset = pageSize ? offsetWithin(all.length, pageSize, offsetName) : 0;
  const rows = pageSize ? all.slice(offset, offset + pageSize) : all;
  const pinned = columns.find((column) => column.pinned) ?? columns[0];
  const classOf = (column: Column<Row>) =>
    `${column.class ?? ""} ${column === pinned ? "pinned" : ""}`;
  return (
    <div class="listing">
      <div class="table">
        <table aria-label={label}>
          <thead>
            <tr>
              {selection && (
                <td class="tick">
                  <Tick selection={selection} keys={rows.map(keyOf)} label="All on this page" />
                </td>
              )}
              {columns.map((column) => (
                <Head
                  key={column.key}
                  column={column}
                  class={classOf(column)}
                  order={order}
                  onSort={(next) => setQuery({ [sortName]: next, [offsetName]: "" })}
                />
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row) => (
              <tr key={keyOf(row)} class={props.isMarked?.(row) ? "marked" : undefined}>
                {selection && (
                  <td class="tick">
                    <Tick
                      selection={selection}
                      keys={[keyOf(row)]}
                      label={selection.labelOf(row)}
                      colour={selection.colourOf?.(row)}
                    />
                  </td>
                )}
                {columns.map((column) => (
                  <td key={column.key} class={classOf(column)}>
                    {column.show(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <footer>
        <Export
          label={label}
          columns={props.allColumns ?? columns}
          rows={props.allRows ?? (async () => all)}
        />
        {props.children}
        {pageSize && <Pager total={all.length} size={pageSize} name={offsetName} />}
      </footer>
    </div>
  );
}
