import fs from "node:fs";
import { dirname, join } from "node:path";

const FENCE = /^```(\w*)([^\n]*)\n([^]*?)^```$/gm;

const markdownIn = (dir: string): string[] =>
  fs.readdirSync(dir, { recursive: true, encoding: "utf8" }).flatMap((it) => (it.endsWith(".md") ? join(dir, it) : []));

export const PAGES = ["README.md", "CHANGELOG.md", ...["docs", "skills", "visualizations"].flatMap(markdownIn)];

export interface Block {
  language: string;
  /** The name under which the page says to save it: a `title`, or a comment on its first line. */
  file?: string;
  code: string;
}

export const blocksIn = (markdown: string): Block[] =>
  [...markdown.matchAll(FENCE)].map(([, language = "", info = "", code = ""]) => ({
    language,
    file: /title="(.+)"/.exec(info)?.[1] ?? /^\/\/ (\S+\.\w+)\n/.exec(code)?.[1],
    code,
  }));

const proseOf = (page: string): string => fs.readFileSync(page, "utf8").replace(FENCE, "");

/** Each link and picture within the project, with its path from the root. */
export function linksOf(page: string): { path: string; anchor?: string }[] {
  const prose = proseOf(page).replace(/`[^`\n]*`/g, "");
  return [...prose.matchAll(/\]\(([^)\s]+)\)|(?:src|href)="([^"]+)"/g)]
    .map(([, inMarkdown, inHtml]) => inMarkdown ?? inHtml ?? "")
    .filter((target) => !/^\w+:/.test(target))
    .map((target) => target.split("#"))
    .map(([path, anchor]) => ({ path: path ? join(dirname(page), path) : page, anchor }));
}

/** As GitHub names a page's headings. */
export const anchorsOf = (page: string): string[] =>
  [...proseOf(page).matchAll(/^#+ (.+)$/gm)].map(([, heading = ""]) =>
    heading
      .toLowerCase()
      .replace(/\]\(.*?\)|[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );
