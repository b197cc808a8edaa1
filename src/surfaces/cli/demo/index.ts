import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf } from "../../../common/errors.ts";
import { requireEvmPackages } from "../../../testing/evm/devnet/installed.ts";
import type { Flags } from "../flags.ts";
import { note, respond, say, type CommandResult } from "../output.ts";
import type { Tell } from "./narrator.ts";
import { stpDemo } from "./stp.ts";

/** Why the EVM devnet cannot start here, with the command that installs it. */
function whyNoEvm(): string | undefined {
  try {
    requireEvmPackages();
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

async function show(dir: string, tell: Tell): Promise<CommandResult> {
  const stp = await stpDemo(dir, tell);
  const missing = whyNoEvm();
  if (missing)
    return {
      result: { ...stp, evm: null, skipped: missing },
      text: `The rest of the demo pays through a crash on EVM, and refuses a swap that lies.\n${missing}`,
    };
  // Loaded only now, since the devnet imports packages that may not be installed.
  const { evmDemo, startDevnet } = await import("./evm.ts");
  const devnet = await startDevnet();
  try {
    const evm = await evmDemo(devnet, dir, tell);
    return { result: { ...stp, evm }, text: "Next: docs/getting-started.md has an agent make a payment." };
  } finally {
    await devnet.close();
  }
}

export function demo(flags: Flags): Promise<void> {
  return respond("demo", flags, async () => {
    const dir = fs.mkdtempSync(join(tmpdir(), "stp-demo-"));
    try {
      return await show(dir, flags.json ? note : say);
    } finally {
      fs.rmSync(dir, { recursive: true, force: true });
    }
  });
}
