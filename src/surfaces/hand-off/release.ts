import { setTimeout } from "node:timers/promises";
import { callsMachine } from "../../../machines/evm/calls.ts";
import { isMainnet } from "../../../machines/evm/chains.ts";
import { handOffMachine, type ReleaseEvent } from "../../../machines/evm/hand-off/machine.ts";
import type { Deliver, HandOffContext, Target } from "../../../machines/evm/hand-off/model.ts";
import type { CallsPlan } from "../../../machines/evm/plan.ts";
import { EngineError, Halted, parseOrExplain } from "../../common/errors.ts";
import type { Start } from "../../core/action.ts";
import { isApproved } from "../../core/approvals.ts";
import { findAction } from "../../core/find-action.ts";
import { intentIdSchema, loadIntent, operationIdOf, type IntentRecord } from "../../core/intents.ts";
import type { OpenCore } from "../../core/open.ts";
import { findOperation, intentOf } from "../../core/operation-status.ts";
import type { Pack } from "../../core/pack.ts";
import { writeReceipt } from "../../core/receipts.ts";
import type { Connection } from "../../packs/evm/connection.ts";
import { isHandOff, withoutSubject } from "../../packs/evm/operations.ts";

const POLL_MS = 50;

/** The states between a request for the calls and its answer. */
const RELEASING = ["simulating", "delivering"];

export interface Release {
  to: Target;
  /** The caller's word that the other wallet is on the same fork. */
  fork?: boolean;
  again?: boolean;
  /** Gets the intent whose operation it is, which under a repeated idempotency key is the first. */
  deliver: (intent: IntentRecord, ...args: Parameters<Deliver>) => ReturnType<Deliver>;
}

function startOf(core: OpenCore, intent: IntentRecord, { to, fork }: Release): Start {
  const { action, expiresAt } = intent;
  const operationId = operationIdOf(intent.id);
  const own = findAction(core.registry.actions, action, "operation");
  const hasMachine = handOffMachine.id in core.registry.machinesOf(core.registry.packOf(action));
  if (!hasMachine || own.start(intent.plan, { operationId, now: core.clock.now() }).machine !== callsMachine.id)
    throw new EngineError(
      "invalid_input",
      `Only an intent that is made of EVM transactions can be handed off, and ${action} is not. Execute it with a signer.`,
    );
  const plan = intent.plan as CallsPlan;
  const { kind, chain } = plan.network;
  // Such an intent needs neither a mainnet policy nor an approval, and its calls name the real chain.
  const isUnsafeFork = kind === "fork" && isMainnet(chain) && !fork;
  return {
    machine: handOffMachine.id,
    input: { operationId, plan: withoutSubject(plan), to, expiresAt },
    obstacle: isUnsafeFork
      ? `This was checked on a fork, and a real wallet would send it on the real ${chain}. Prepare it with that chain's RPC. Only if the wallet is on the fork, with a throwaway key, add --fork or fork: true.`
      : plan.steps.some(({ bounds }) => bounds)
        ? "This intent moves or grants value in several transactions, and another wallet's work could not be held to each. Execute it with the engine's signer."
        : undefined,
    async onAdmit(tx) {
      const approval = (await isApproved(tx, intent.id)) ? "human" : "policy";
      const details = { operation_id: operationId, handed_to: to };
      await writeReceipt(tx, { intent, status: "prepared", approval, details }, core);
    },
  };
}

/** Offers the machine a request for its calls, here, since only this process can deliver them. */
async function request(core: OpenCore, id: string, { to, again = false }: Release): Promise<void> {
  const event: ReleaseEvent = { type: "RELEASE", again };
  for (;;) {
    core.operations.requireOpen();
    const operation = await core.control.get(id);
    if (operation.done || !isHandOff(operation)) return;
    const { to: target, left, sightings } = operation.context as HandOffContext;
    const isBusy = RELEASING.includes(operation.value as string);
    const mayBeGiven = !left || (again && sightings.length === 0 && operation.value === "awaitingHash");
    if (target !== to || !(isBusy || mayBeGiven)) return;
    const drive = await core.operations.drive(id, event);
    const taken = await drive?.taken;
    if (drive) await core.operations.until(id, drive, ({ tree }) => !RELEASING.includes(tree.root.value as string));
    if (taken) return;
    await setTimeout(POLL_MS);
  }
}

/** Admits an intent as a hand-off, and has `deliver` called if its calls may leave now. Gives its operation's id. */
export async function release(core: OpenCore, intentId: unknown, options: Release): Promise<string> {
  core.operations.requireOpen();
  const given = parseOrExplain(intentIdSchema, intentId, "invalid_input", "The intent's id is not valid");
  const asked = await core.store.transact((tx) => loadIntent(tx, given));
  const start = startOf(core, asked, options);
  const evm = (await core.contextOf(core.registry.packOf(asked.action) as Pack)) as Connection;
  const { id } = await core.operations.start(asked.id, {}, undefined, { instead: start });
  const started = intentOf(await findOperation(core.store, id));
  const intent = await core.store.transact((tx) => loadIntent(tx, started.id));
  await evm
    .inTurn(`hand-off-${id}`, new AbortController().signal, async () => {
      evm.deliveries.set(id, (step) => options.deliver(intent, step));
      await request(core, id, options).finally(() => evm.deliveries.delete(id));
    })
    .catch((error: unknown) => Promise.reject(new Halted(id, error)));
  return id;
}
