import { EngineError, messageOf, plainText } from "./errors.ts";

/**
 * Node's own `require`, from where this code runs. Bundlers rewrite an imported `createRequire`, and one that writes
 * CommonJS leaves `import.meta` empty.
 */
const nodeRequire = (): NodeJS.Require =>
  process.getBuiltinModule("node:module").createRequire(import.meta.url || __filename);

/** Loads a dependency that reads a binary from its own folder, and so breaks if a bundler takes it in. */
export function requireUnbundled(name: string, purpose: string): unknown {
  try {
    return nodeRequire()(name);
  } catch (error) {
    const [cause = ""] = messageOf(error).split("\n");
    const advice =
      (error as NodeJS.ErrnoException).code === "MODULE_NOT_FOUND"
        ? `No bundle can hold it, so install it where this runs: npm install ${name}`
        : "It may have no build for this platform. PostgreSQL needs none: set STP_DATABASE_URL.";
    throw new EngineError("not_configured", `${purpose} needs ${name} (${plainText(cause)}). ${advice}`);
  }
}

/** `undefined` if there is no such package, as beside a bundle. Its `exports` may hide its package.json from `require`. */
export function installedVersion(name: string): string | undefined {
  const load = nodeRequire();
  for (const folder of load.resolve.paths(name) ?? []) {
    try {
      return (load(`${folder}/${name}/package.json`) as { version?: string }).version;
    } catch {
      // It may be in the next folder.
    }
  }
  return undefined;
}
