import { devnetClock, devnetServices } from "../src/packs/stp/config/embedded.ts";
import { createEngine, memoryStore } from "../src/index.ts";
import type { Devnet } from "../src/testing/stp/devnet/index.ts";
import { kindOf, type Tape } from "./support/tape.ts";
import { devnetsWithChannels, policyWith, unlock } from "./support/wallets.ts";

// Prints a tape for each wallet and commit height: the devnet's replies to some unlocks, or with none to one poll by the watcher.

const [seed = 1, wallets = 1, unlocks = 0, ...heights] = process.argv.slice(2).map(Number);
const tapes: Tape[] = [];

async function record(devnet: Devnet): Promise<void> {
  let height = 0;
  for (const wanted of heights) {
    for (; height < wanted; height++) {
      await devnet.request("wallet", "/", { op: "stp.unlock", chain: devnet.chain, asset: "::", amount: "1" });
      await devnet.advance(10_000);
    }
    const tape: Tape = { startedAt: devnet.now(), replies: {} };
    const request: typeof devnet.request = async (service, path, body) => {
      const reply = await devnet.request(service, path, body);
      (tape.replies[kindOf(service, path, body)] ??= []).push(JSON.stringify(reply));
      return reply;
    };
    const services = devnetServices({ ...devnet, request }, () => 130_000);
    const engine = await createEngine({
      watch: false,
      env: {},
      policy: policyWith({}),
      services,
      clock: devnetClock(devnet),
      store: memoryStore(),
    });
    for (let done = 0; done < unlocks; done++, height++) await unlock(engine);
    if (unlocks === 0) await engine.watch({ once: true });
    await engine.close();
    tapes.push(tape);
  }
}

for (let index = 0; index < wallets; index++)
  for (const devnet of await devnetsWithChannels(1, { seed: seed + index })) await record(devnet);
console.log(JSON.stringify(tapes));
