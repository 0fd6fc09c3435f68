import { fromCsv } from "../../csv";

// What a file's bytes are shown as. It is only ever text, a table of text, or a picture in a format
// that cannot hold a script. HTML and SVG are text.

export const MOST_TEXT_BYTES = 256 * 1024;
export const MOST_PICTURE_BYTES = 16 * 1024 * 1024;
const MOST_LINES = 5000;
const MOST_ROWS = 5000;
const DEEPEST_INDENT = 20;

const PICTURES: [RegExp, string][] = [
  [/^\x89PNG/, "image/png"],
  [/^\xff\xd8\xff/, "image/jpeg"],
  [/^GIF8[79]a/, "image/gif"],
  [/^RIFF.{4}WEBP/s, "image/webp"],
  [/^BM.{4}\0\0\0\0/s, "image/bmp"],
];

export type Content =
  | { kind: "picture"; type: string }
  | { kind: "text"; text: string; isWhole: boolean }
  | { kind: "table"; rows: string[][]; isWhole: boolean }
  | { kind: "other" };

export const mayBePicture = (name: string): boolean => /\.(png|jpe?g|gif|webp|bmp)$/i.test(name);

/** The separator of a file that is shown as a table. */
export const separatorOf = (name: string): string | undefined =>
  ({ ".csv": ",", ".tsv": "\t" })[name.slice(-4).toLowerCase()];

/** Only the spaces between its tokens change. Parsing it would round long numbers, and refuse NaN. */
export function indented(json: string): string {
  let depth = 0;
  const newline = () => `\n${"  ".repeat(Math.min(Math.max(depth, 0), DEEPEST_INDENT))}`;
  return json.replace(/"(?:[^"\\]|\\.)*"?|[[{]\s*[\]}]|[[\]{},:]|\s+/g, (token) => {
    if (token === "[" || token === "{") depth++;
    if (token === "]" || token === "}") depth--;
    if (token === "[" || token === "{" || token === ",") return token + newline();
    if (token === "]" || token === "}") return newline() + token;
    if (token === ":") return ": ";
    return token.startsWith('"') ? token : token.replace(/\s+/, "");
  });
}

function decoded(bytes: Uint8Array): string | undefined {
  const isUtf16 = bytes[0] === 0xff && bytes[1] === 0xfe;
  const text = new TextDecoder(isUtf16 ? "utf-16le" : "utf-8").decode(bytes);
  const start = text.slice(0, 4096);
  return start.includes("\0") || start.split("\ufffd").length > 400 ? undefined : text;
}

interface Options {
  isWhole: boolean;
  /** The bytes are the file's last. */
  atEnd: boolean;
  /** A table or JSON is shown as it is written. */
  asText: boolean;
}

export function contentIn(name: string, bytes: Uint8Array, options: Options): Content {
  const { isWhole, atEnd, asText } = options;
  const start = String.fromCharCode(...bytes.slice(0, 12));
  const type = PICTURES.find(([signature]) => signature.test(start))?.[1];
  if (type) return isWhole ? { kind: "picture", type } : { kind: "other" };
  // Its name may have promised a picture, for which more is read.
  if (bytes.length > MOST_TEXT_BYTES)
    return contentIn(name, bytes.subarray(0, MOST_TEXT_BYTES), {
      isWhole: false,
      atEnd: false,
      asText,
    });
  let text = decoded(bytes);
  if (text === undefined) return { kind: "other" };
  // A line that is cut could show a wrong number.
  if (!isWhole && text.trim().includes("\n"))
    text = atEnd ? text.slice(text.indexOf("\n") + 1) : text.slice(0, text.lastIndexOf("\n") + 1);

  const separator = separatorOf(name);
  if (separator && !asText && !atEnd) {
    const rows = fromCsv(text, separator, MOST_ROWS + 2);
    const isAll = isWhole && rows.length <= MOST_ROWS + 1;
    if (rows.length > 0)
      return { kind: "table", rows: rows.slice(0, MOST_ROWS + 1), isWhole: isAll };
  }
  const isOneLineOfJson =
    /\.json$/i.test(name) && /^\s*[[{]/.test(text) && !text.trim().includes("\n");
  if (isOneLineOfJson && !asText && !atEnd) text = indented(text);
  const lines = text.split("\n");
  const kept = atEnd ? lines.slice(-MOST_LINES) : lines.slice(0, MOST_LINES);
  return { kind: "text", text: kept.join("\n"), isWhole: isWhole && kept.length === lines.length };
}
