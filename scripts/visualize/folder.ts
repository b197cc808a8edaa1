import fs from "node:fs";
import { join } from "node:path";

export interface Difference {
  name: string;
  problem: "missing" | "stale" | "extra";
}

/** How a folder differs from the pages that belong in it. */
export function differences(dir: string, pages: Map<string, string>): Difference[] {
  const present = fs.existsSync(dir) ? fs.readdirSync(dir).filter((name) => !name.startsWith(".")) : [];
  return [...new Set([...pages.keys(), ...present])].flatMap((name): Difference[] => {
    if (!present.includes(name)) return [{ name, problem: "missing" }];
    if (!pages.has(name)) return [{ name, problem: "extra" }];
    // Git may check text out with Windows line ends.
    const text = fs.readFileSync(join(dir, name), "utf8").replaceAll("\r\n", "\n");
    return text === pages.get(name) ? [] : [{ name, problem: "stale" }];
  });
}

export function updateFolder(dir: string, pages: Map<string, string>): void {
  fs.mkdirSync(dir, { recursive: true });
  for (const { name } of differences(dir, pages)) {
    const text = pages.get(name);
    if (text === undefined) fs.rmSync(join(dir, name));
    else fs.writeFileSync(join(dir, name), text);
  }
}
