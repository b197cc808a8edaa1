import type { ListView, StatelyView } from "../views.ts";
import { ask, poll, Refused, showSource } from "./client.ts";
import { el, fill, isUnfinished } from "./dom.ts";

/** Frames Stately's page, and posts it one operation, or else the latest, the unfinished and every new one. */
export async function showStately(main: Element, only: string | undefined, signal: AbortSignal): Promise<void> {
  const first = await ask<ListView>("operations", signal);
  if (first.stately === null) throw new Refused("Nothing goes to Stately unless you ask: stp inspect --stately");
  showSource(first);
  const { origin, host } = new URL(first.stately);
  const frame = el("iframe", {
    src: first.stately,
    title: "Stately's inspector",
    sandbox: "allow-scripts allow-same-origin",
  });
  const status = el("span", { class: "muted grow", role: "status" }, `Waiting for ${host}, which needs the internet…`);
  const back = el("a", { href: `#/${only ?? ""}` }, "‹ Inspector");
  fill(main, el("header", { class: "bar" }, back, el("h1", {}, "Stately"), status), frame);

  const past = first.operations.slice(1).filter((about) => !isUnfinished(about));
  const skipped = new Set(first.file === null ? past.map(({ id }) => id) : []);
  let sent: Map<string, number> | null = null;
  addEventListener(
    "message",
    (event: MessageEvent<{ type?: unknown } | null>) => {
      if (event.origin !== origin || event.source !== frame.contentWindow) return;
      if (event.data?.type !== "@statelyai.connected") return;
      sent = new Map();
      status.textContent = `Feeding ${host}, without secrets, memos or error texts`;
    },
    { signal },
  );

  return poll(signal, async () => {
    const cursors = sent;
    if (!cursors) return "soon";
    const all = only ? [{ id: only }] : (await ask<ListView>("operations", signal)).operations.reverse();
    for (const { id } of all.filter(({ id }) => id === only || !skipped.has(id))) {
      if (cursors.get(id) === Infinity) continue;
      const { events, next, total, ended } = await ask<StatelyView>(
        `stately/${id}?after=${cursors.get(id) ?? 0}`,
        signal,
      );
      for (const event of events) frame.contentWindow?.postMessage(event, origin);
      cursors.set(id, ended && next === total ? Infinity : next);
      if (next < total) return "more";
    }
    return "soon";
  });
}
