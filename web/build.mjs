// Writes the console as one file, for the program to carry: each part is a line of its name and
// size, and then its bytes.
import { readFileSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { build } from "esbuild";

const { outputFiles } = await build({
  entryPoints: ["src/main.tsx", "src/early.ts"],
  outdir: "assets",
  bundle: true,
  splitting: true,
  chunkNames: "[name]",
  format: "esm",
  target: "es2022",
  minify: true,
  write: false,
});

const libraries = Object.keys(JSON.parse(readFileSync("package.json")).dependencies);
const licences = libraries.map(
  (name) => `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`)}`,
);
const parts = [
  ...outputFiles.map((file) => [basename(file.path), file.contents]),
  ...["index.html", "icon.svg"].map((name) => [name, readFileSync(`src/${name}`)]),
  ["licences.txt", Buffer.from(licences.join("\n\n"))],
];
writeFileSync(
  process.argv[2],
  Buffer.concat(
    parts.flatMap(([name, bytes]) => [Buffer.from(`${name} ${bytes.length}\n`), bytes]),
  ),
);
