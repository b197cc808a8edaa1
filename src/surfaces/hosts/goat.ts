export type { ImportedAction, ImportOptions } from "../../packs/evm/importers/actions.ts";
export { fromGoatPlugin, type FromGoatResult, type GoatPlugin } from "../../packs/evm/importers/goat.ts";
