import type { Descriptor } from "../../core/descriptors.ts";
import type { BaseReport } from "../../core/operation-status.ts";
import type { AnyEngine } from "../../engine.ts";
import type { Envelope } from "../envelope.ts";
import { kitReceipt } from "./receipt.ts";
import { kitStatus, signingPacksOf } from "./status.ts";

interface Callable {
  name: string;
  call: (args: unknown, call?: never) => Promise<Envelope<object>>;
}

type Fields = (result: never) => Promise<object> | object;

function fieldsByTool(engine: AnyEngine, names: string[]): Partial<Record<string, Fields>> {
  return {
    // A receipt is longer than the report, and only Sato Kit's own actions have callers who read it.
    execute: (report: BaseReport) =>
      /^(stp|wallet|payments|evm)\./.test(report.action) ? {} : kitReceipt(engine, report),
    status: (result: object) => ("operationId" in result ? {} : kitStatus(engine, names)),
    actions_search({ actions }: { actions: Pick<Descriptor, "id" | "name" | "title">[] }) {
      const effects = new Map(engine.actions().map((it) => [it.id, it.effects]));
      return { results: actions.map(({ id, name, title }) => ({ id, name, title, effects: effects.get(id) })) };
    },
    actions_describe({ id, effects }: Descriptor) {
      const moves = effects.includes("broadcast");
      return {
        descriptor: engine.actions().find((it) => it.id === id),
        approval_hints: {
          ...{ readOnlyHint: !moves, idempotentHint: !moves },
          ...{ destructiveHint: moves, requiresUserInteraction: moves },
        },
      };
    },
  };
}

/** Adds the fields that a client of Sato Kit reads to the four tools that are not actions, where the engine has its actions. */
export function withSatoKitFields<Tool extends Callable>(engine: AnyEngine, tools: Tool[]): Tool[] {
  if (signingPacksOf(engine).length === 0) return tools;
  const byTool = fieldsByTool(
    engine,
    tools.map(({ name }) => name),
  );
  return tools.map((tool) => {
    const fieldsOf = byTool[tool.name];
    if (!fieldsOf) return tool;
    async function call(args: unknown, given?: never): Promise<Envelope<object>> {
      const envelope = await tool.call(args, given);
      if (!envelope.ok) return envelope;
      // An error here must not make an operation that has paid look as if it had failed.
      const fields = await Promise.resolve(envelope.result as never)
        .then(fieldsOf)
        .catch(() => ({}));
      return { ...envelope, result: { ...fields, ...envelope.result } };
    }
    return { ...tool, call };
  });
}
