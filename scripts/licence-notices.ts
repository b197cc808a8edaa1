import fs from "node:fs";
import { join } from "node:path";
import type { Rolldown } from "tsdown";
import { z } from "zod";

const manifestSchema = z.object({ name: z.string(), version: z.string(), license: z.string() });

/** What these ask of a copy is that their notices go with it. Any other licence needs a decision first. */
const PERMISSIVE = /^(MIT|ISC|0BSD|BSD-[23]-Clause|Apache-2\.0)$/;

/** Some packages name this licence and leave its text out. The text names no holder, so any copy serves. */
const APACHE = "node_modules/typescript/LICENSE.txt";

/** The folder of the package that a module is from. */
const packageFolderOf = (moduleId: string): string | undefined =>
  /^[^\0]*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/.exec(moduleId)?.[0];

/** Writes the notices of each package that a build inlines to `licenses/`. */
export const licenceNotices = (): Rolldown.Plugin => ({
  name: "licence-notices",
  generateBundle(_options, bundle) {
    const modules = Object.values(bundle).flatMap((file) => (file.type === "chunk" ? file.moduleIds : []));
    const notices = new Map<string, string>();
    for (const folder of new Set(modules.flatMap((id) => packageFolderOf(id) ?? []))) {
      const read = (file: string): string => fs.readFileSync(join(folder, file), "utf8");
      const { name, version, license } = manifestSchema.parse(JSON.parse(read("package.json")));
      if (!PERMISSIVE.test(license)) this.error(`${name} is under ${license}, so it must not be inlined.`);
      const texts = fs.readdirSync(folder).flatMap((file) => (/^(licen[cs]e|notice)/i.test(file) ? read(file) : []));
      if (texts.length === 0 && license !== "Apache-2.0") this.error(`${name} has no licence text to pass on.`);
      if (texts.length === 0) texts.push(fs.readFileSync(APACHE, "utf8"));
      notices.set(`${name.replace("/", "+")}@${version}`, [`${name} ${version}: ${license}\n`, ...texts].join("\n"));
    }
    for (const [name, source] of notices) this.emitFile({ type: "asset", fileName: `licenses/${name}.txt`, source });
  },
});
