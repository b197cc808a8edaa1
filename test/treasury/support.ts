import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import Big from "big.js";
import { Webhook } from "standardwebhooks";
import { expect, onTestFinished } from "vitest";
import type { Statement } from "../../src/index.ts";
import { newWorld, type World, type WorldOptions } from "../support/world.ts";

export const SECRET = `whsec_${Buffer.from("a secret of thirty-two bytes....").toString("base64")}`;

/** A wallet with 50,000 sats on SatoshiNet besides its coins on L1. */
export async function fundedWorld(options: WorldOptions = {}) {
  const world = await newWorld(options);
  await world.devnet.fund({ layer: "satoshinet", amount: "50000" });
  return world;
}

export const payment = (world: World, name: string, chain = "satoshinet", amount = "1000") => ({
  ...{ chain, to: world.devnet.newAddress(name), asset: "sats", amount },
});

export async function pay(world: World, payments: ReturnType<typeof payment>[], more: object = {}) {
  const intent = await world.engine.prepare("payments.send", { payments, ...more });
  expect(intent.policy.refusals).toEqual([]);
  return world.engine.execute({ intent_id: intent.intent_id });
}

export function expectAddsUp({ accounts }: Statement) {
  for (const { opening, lines, closing } of accounts)
    expect(lines.reduce((sum, { amount }) => sum.plus(amount), Big(opening!)).toFixed()).toBe(closing);
}

/** A receiver that checks each delivery with the Standard Webhooks library. `answer` gives its status, or `null` to hang up. */
export async function newReceiver() {
  const receiver = {
    url: "",
    heard: [] as { id: string; type: string; data: Record<string, unknown> }[],
    tries: 0,
    answer: (() => 204) as (event: { type: string; data: Record<string, unknown> }) => number | null,
  };
  const server = createServer((request, response) => {
    void text(request).then(
      (body) => {
        const event = new Webhook(SECRET).verify(body, request.headers as Record<string, string>) as never;
        const status = receiver.answer(event);
        receiver.tries++;
        if (status === null) return response.destroy();
        if (status < 300) receiver.heard.push({ id: request.headers["webhook-id"], ...(event as object) } as never);
        response.writeHead(status).end();
      },
      () => undefined,
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  receiver.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/events`;
  return receiver;
}
