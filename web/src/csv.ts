import type { Cell } from "./types";

const NUMBER = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;

/** Whether a text is a number as programs write them. */
export const isNumeral = (text: string): boolean => NUMBER.test(text);

function fieldOf(value: Cell | undefined): string {
  if (typeof value !== "string") return String(value ?? "");
  // A spreadsheet would run such a text as a formula. An apostrophe before it keeps it text.
  const isFormula = /^(\s*[-=+@]|[\t\r])/.test(value) && !isNumeral(value);
  const text = isFormula ? `'${value}` : value;
  // Some spreadsheets also split at semicolons and tabs.
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** As in RFC 4180. Numbers have all their digits. */
export function toCsv(rows: (Cell | undefined)[][]): string {
  const text = rows.map((row) => `${row.map(fieldOf).join(",")}\r\n`).join("");
  // Excel takes a file for UTF-8 only if it begins with this mark.
  return /\P{ASCII}/u.test(text) ? `\ufeff${text}` : text;
}

/** The first `most` rows. A quote that is never closed runs to the end. */
export function fromCsv(text: string, separator: string, most: number): string[][] {
  const rows: string[][] = [];
  let row: string[] = [];
  let field = "";
  let quoted = false;
  for (let i = 0; i < text.length && rows.length < most; i++) {
    const letter = text[i];
    if (quoted && letter === '"' && text[i + 1] === '"') field += text[i++];
    else if (letter === '"' && (quoted || field === "")) quoted = !quoted;
    else if (quoted || (letter !== separator && letter !== "\n" && letter !== "\r"))
      field += letter;
    else {
      row.push(field);
      field = "";
      if (letter === separator) continue;
      if (letter === "\r" && text[i + 1] === "\n") i++;
      if (row.length > 1 || row[0] !== "") rows.push(row);
      row = [];
    }
  }
  if (field !== "" || row.length > 0) rows.push([...row, field]);
  return rows;
}
