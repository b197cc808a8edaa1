export type { SatoOsProposal } from "../machines/evm/hand-off/model.ts";
export { followHashes } from "./surfaces/hand-off/outside-wallet.ts";
export { attachToSatoOs, type Attached, type AttachOptions } from "./surfaces/hand-off/sato-os-attach.ts";
export { proposeIntent, type Proposed, type ProposeOptions } from "./surfaces/hand-off/sato-os-propose.ts";
