import { once } from "node:events";
import { spawn } from "node:child_process";
import fs from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expect, onTestFinished } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { newFolder, STP } from "../support/command.ts";
import type { Block } from "./pages.ts";

/**
 * `npm install` links each named package from the checkout, so that no registry is needed and a package that a page
 * forgets is still missing. `npm run test:install` does the real install. The other npm commands are the real ones.
 */
const PRELUDE = `
set -e
link() {
  test -d "$CHECKOUT/node_modules/$1"
  mkdir -p "$(dirname "node_modules/$1")" node_modules/.bin
  ln -sfn "$CHECKOUT/node_modules/$1" "node_modules/$1"
}
npm() {
  if [ "$1" != install ]; then command npm "$@"; return; fi
  shift
  for spec; do
    case $spec in
      -D) ;;
      */${manifest.name}-${manifest.version}.tgz)
        for name in ${Object.keys(manifest.dependencies).join(" ")}; do link $name; done
        mkdir node_modules/stp-engine
        cp -r "$BUILT/dist" "$BUILT/package.json" node_modules/stp-engine
        chmod +x node_modules/stp-engine/${manifest.bin.stp}
        ln -s ../stp-engine/${manifest.bin.stp} node_modules/.bin/stp ;;
      tsx) link tsx; ln -s "$CHECKOUT/node_modules/.bin/tsx" node_modules/.bin/tsx ;;
      *)
        name=\${spec%@*}
        link $name
        grep -Eq "\\"version\\": ?\\"\${spec##*@}[.\\"]" node_modules/$name/package.json ;;
    esac
  done
}
`;

function scriptOf({ language, file, code }: Block): string {
  if (file) return `cat > ${file} <<'END_OF_FILE'\n${code}END_OF_FILE\n`;
  if (language === "text") return "";
  if (language !== "sh") throw new Error(`This block is neither a command nor a named file:\n${code}`);
  return code.replace(/^(.*?) +# exits (\d)$/gm, "code=0; $1 || code=$?; test $code = $2");
}

/** An empty project in which a page's blocks are run in one shell, as a reader would. */
export function newProject() {
  const folder = newFolder({
    // Without the checkout's own node_modules/.bin, which npm puts there.
    PATH: (process.env.PATH ?? "")
      .split(":")
      .filter((it) => !it.includes("node_modules/.bin"))
      .join(":"),
    CHECKOUT: resolve("."),
    BUILT: dirname(dirname(STP)),
    npm_config_update_notifier: "false",
  });
  return {
    ...folder,
    /** Gives what was printed, which must have each `text` block. */
    async follow(blocks: Block[]): Promise<string> {
      const log = join(folder.root, "output");
      const out = fs.openSync(log, "w");
      const options = { cwd: folder.cwd, env: folder.env, detached: true };
      const shell = spawn("bash", ["-c", PRELUDE + blocks.map(scriptOf).join("")], {
        ...options,
        stdio: ["ignore", out, out],
      });
      // A page that fails half way leaves its devnet running, in the shell's process group.
      onTestFinished(() => {
        try {
          process.kill(-shell.pid!);
        } catch {
          // Nothing was left.
        }
      });
      const [code] = await once(shell, "exit");
      fs.closeSync(out);
      const printed = fs.readFileSync(log, "utf8");
      expect(code, printed).toBe(0);
      for (const block of blocks) if (block.language === "text") expect(printed).toContain(block.code.trim());
      return printed;
    },
  };
}
