import { defineOperation } from "./operation.ts";

export const reopen = defineOperation(
  "reopen",
  "Starts a new generation of a closed channel, with no opening fee.",
  [
    { state: "awaitingFunding", milestone: "funding", description: "Waiting for the funding on L1, if it needs any" },
    { state: "awaitingAnchor", milestone: "anchor", description: "Waiting for the anchor on SatoshiNet" },
  ],
  { drains: true },
);
