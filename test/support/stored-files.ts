import fs from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";

const storedText = (path: string) =>
  String(path.endsWith(".gz") ? gunzipSync(fs.readFileSync(path)) : fs.readFileSync(path));

/** The text of every file under a folder, with the compressed ones opened, so that a search of it misses nothing. */
export const textsUnder = (dir: string) =>
  fs
    .readdirSync(dir, { recursive: true, encoding: "utf8" })
    .map((name) => join(dir, name))
    .filter((path) => fs.statSync(path).isFile())
    .map(storedText);
