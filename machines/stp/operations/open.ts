import { defineOperation } from "./operation.ts";

export const open = defineOperation(
  "open",
  "Funds a channel with the Core Node on L1.",
  [
    { state: "awaitingFunding", milestone: "funding", description: "Waiting for the funding transaction on L1" },
    { state: "awaitingAnchor", milestone: "anchor", description: "Waiting for the anchor on SatoshiNet" },
  ],
  { drains: true },
);
