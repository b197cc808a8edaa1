import type { SourceView } from "../views.ts";
import { el, patch, setText } from "./dom.ts";

/** The server understood, and said why not. */
export class Refused extends Error {}

const GONE = `The inspector has stopped, so this page is no longer live. It reconnects when you run: stp inspect --port ${location.port}`;
const REPLACED = "Another inspector has this port now. Open the address that it printed.";

let isLost = false;

/** Anyone on this computer can take a free port, so the token is sent again only to a server that shows that it has it. */
async function requireSameServer(signal: AbortSignal): Promise<void> {
  const [nonce, encoder] = [crypto.randomUUID(), new TextEncoder()];
  const answer = await fetch(`/proof?nonce=${nonce}`, { signal })
    .then((response) => response.text())
    .catch(() => Promise.reject(new Error(GONE)));
  const token = encoder.encode(location.pathname.split("/")[1]);
  const key = await crypto.subtle.importKey("raw", token, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const proof = new Uint8Array(await crypto.subtle.sign("HMAC", key, encoder.encode(nonce)));
  if (answer.trim() !== [...proof].map((byte) => byte.toString(16).padStart(2, "0")).join(""))
    throw new Error(REPLACED);
  isLost = false;
}

export const isConnected = (): boolean => !isLost;

/** The server is this same release, so its answers have the types of `views.ts`. */
export async function ask<View>(path: string, signal: AbortSignal): Promise<View> {
  if (isLost) await requireSameServer(signal);
  const response = await fetch(`api/${path}`, { signal }).catch(() => null);
  const body = (await response?.json().catch(() => null)) as (View & { error: string }) | null | undefined;
  if (!response || !body) {
    isLost ||= !signal.aborted;
    throw new Error(GONE);
  }
  if (response.ok) return body;
  throw response.status < 500 ? new Refused(body.error) : new Error(body.error);
}

export function showError(error: unknown): void {
  const banner = document.getElementById("trouble");
  if (!banner) return;
  banner.hidden = !(error instanceof Error);
  setText(banner, error instanceof Error ? error.message : "");
}

/** Every screen of a recording says that it is one. */
export function showSource({ file, edit }: SourceView): void {
  const banner = document.getElementById("source");
  if (!banner || file === null) return;
  patch(
    banner,
    el(
      "p",
      { class: "banner recording" },
      el("strong", {}, "Recording"),
      ` ${file} · Replayed from the file. It is not live.`,
    ),
    edit !== null && el("p", { class: "banner" }, el("strong", {}, "Edited"), ` ${edit}`),
  );
}

const WAITS_MS = { more: 0, soon: 500, later: 2000 };
export type Pace = keyof typeof WAITS_MS;

/**
 * Repeats `refresh` until the screen is left. What is shown stays through an outage. An event on `wake` cuts a wait
 * short.
 */
export async function poll(signal: AbortSignal, refresh: () => Promise<Pace>, wake?: EventTarget): Promise<void> {
  const loop = { woken: false, resume: (): void => undefined };
  wake?.addEventListener(
    "wake",
    () => {
      loop.woken = true;
      loop.resume();
    },
    { signal },
  );
  for (;;) {
    Object.assign(loop, { woken: false });
    const next = await refresh().catch((error: unknown) => (error instanceof Error ? error : new Error(String(error))));
    if (signal.aborted) return;
    showError(next instanceof Refused ? null : next);
    if (next instanceof Refused) throw next;
    if (next === "more" || loop.woken) continue;
    await new Promise<void>((resume) => {
      loop.resume = resume;
      setTimeout(resume, WAITS_MS[next instanceof Error ? "later" : next]);
    });
  }
}
