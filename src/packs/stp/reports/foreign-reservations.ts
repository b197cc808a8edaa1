import { valueOf } from "../../../../machines/stp/model/evidence.ts";
import { readEvidence, type StpContext } from "../context.ts";
import { required } from "../actions/reads/read-channel.ts";
import { locateTxs, type TxLocation } from "../actions/reads/transactions.ts";
import { reading } from "../evidence/sources.ts";
import { readPeerReservations } from "../wallet/core-node.ts";
import type { StpReport } from "./report.ts";

export interface ForeignReservation {
  id: string;
  type: string;
  transactions: TxLocation[];
  advice: string;
}

/** The rest of the specification's workflow C: the wallet's unfinished work that the engine did not start. */
export async function foreignReservations(
  context: StpContext,
  ours: Pick<StpReport, "steps" | "txIds">[],
): Promise<ForeignReservation[]> {
  const evidence = await readEvidence(context);
  const steps = ours.flatMap((report) => report.steps);
  const foreign = required("The wallet", evidence.wallet).reservations.filter(
    ({ id, state, txs }) =>
      state === "pending" &&
      !steps.some(({ resvId }) => resvId === id) &&
      !txs.some(({ txid }) => ours.some(({ txIds }) => txIds.includes(txid))),
  );
  const [{ coreNode }, place] = [context, evidence.channelAddress];
  const theirs =
    coreNode && place && foreign.length > 0
      ? valueOf(await reading(() => readPeerReservations(coreNode, place.address)))
      : null;
  return Promise.all(
    foreign.map(async ({ id, type, txs }) => ({
      id,
      type,
      transactions: await locateTxs(context, txs),
      // A local action is the wallet's alone, so the Core Node never lists it.
      advice:
        theirs && type !== "localaction" && !theirs.includes(id)
          ? "The Core Node does not know it. Check on both chains where the assets are."
          : "The wallet carries it on. The channel is busy until it ends.",
    })),
  );
}
