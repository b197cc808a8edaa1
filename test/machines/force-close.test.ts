import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { forceClose } from "../../machines/stp/workflows/force-close.ts";
import { awaitedBy } from "../../src/runtime/tree.ts";
import { SEED } from "../support/seed.ts";
import { CLAIMS, HEIGHT, REQUESTS, TERMS } from "./moves.ts";
import { perform } from "./script.ts";
import { begin } from "./walk.ts";
import type { World } from "./world.ts";

const settings = fc.record({
  storedHeight: fc.constantFrom(HEIGHT, HEIGHT, HEIGHT + 1),
  peerHeight: fc.constantFrom(null, HEIGHT - 1, HEIGHT, HEIGHT + 1),
  revokedBelow: fc.constantFrom(null, 0, HEIGHT, HEIGHT + 1),
  possiblyRevoked: fc.boolean(),
  outputGone: fc.boolean(),
  consent: fc.subarray(["peer_answers", "coverage_missing", "total_loss"] as const),
});
type PlannerInput = typeof settings extends fc.Arbitrary<infer T> ? T : never;

function isSent({ storedHeight, peerHeight, revokedBelow, possiblyRevoked, outputGone, consent }: PlannerInput) {
  const edit = (world: World) => {
    world.memory.channel!.height = storedHeight;
    Object.assign(world.memory, { revokedBelow, possiblyRevoked });
    world.peer = peerHeight === null ? null : { ...world.peer!, height: peerHeight };
    if (outputGone) world.l2.channelOutpoints = [];
  };
  const plan = { planContext: TERMS, steps: [{ ...REQUESTS.force_close, consent }, CLAIMS.sweep] };
  const { tree } = perform(begin(forceClose, plan), [{ edit }]).at(-1)!;
  return awaitedBy(tree).effects.some(({ src }) => src === "send");
}

describe("a force close", () => {
  it("is never sent when revoked, and in doubt only with consent to a total loss", () => {
    const seen = new Set<string>();
    const property = fc.property(settings, (it) => {
      const revoked = it.storedHeight > HEIGHT || (it.peerHeight ?? 0) > HEIGHT;
      const inDoubt = it.possiblyRevoked || it.outputGone || it.revokedBelow === null || it.revokedBelow > HEIGHT;
      const sent = isSent(it);
      expect(sent).toBe(!revoked && (!inDoubt || it.consent.includes("total_loss")));
      seen.add(`${revoked ? "revoked" : inDoubt ? "in doubt" : "latest"}, ${sent ? "sent" : "refused"}`);
    });
    fc.assert(property, { seed: SEED, numRuns: 300 });
    expect([...seen].sort()).toEqual(["in doubt, refused", "in doubt, sent", "latest, sent", "revoked, refused"]);
  });
});
