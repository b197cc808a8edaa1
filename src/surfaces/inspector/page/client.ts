import type { SourceView } from "../views.ts";
import { el, patch, setText } from "./dom.ts";

/** The server understood, and said why not. */
export class Refused extends Error {}

const GONE = `The inspector has stopped, so this page is no longer live. It reconnects when you run: stp inspect --port ${location.port}`;
const REPLACED =
  "Another program has this port now, so this page is no longer live. Open the address that stp inspect printed, or run it with no --port for a new one.";

const IV_BYTES = 12;
const bytesOf = (base64: string): Uint8Array<ArrayBuffer> => Uint8Array.from(atob(base64), (it) => it.charCodeAt(0));

let isLost = false;
/** The path that holds the present server's token. */
let root = location.pathname.replace(/[^/]*$/, "");

/** Only in memory, since whoever serves this port next can read the address, the cookies and the storage. */
const reconnectKey = fetch(`${root}api/reconnect-key`)
  .then((response) => response.json() as Promise<{ key: string | null }>)
  .then(({ key }) =>
    key === null ? null : crypto.subtle.importKey("raw", bytesOf(key), "AES-GCM", false, ["decrypt"]),
  )
  .catch(() => null);

const showAddress = (): void => history.replaceState(null, "", root + location.hash);

// The history's entries from before a restart have an old token. Going to one changes the path too, and then a browser
// reports no change of the hash.
addEventListener("popstate", () => {
  if (location.pathname.startsWith(root)) return;
  showAddress();
  dispatchEvent(new Event("hashchange"));
});

async function decrypt(reply: string, nonce: string): Promise<string> {
  const [key, bytes] = [await reconnectKey, bytesOf(reply)];
  if (!key) throw new Error(REPLACED);
  const gcm = { name: "AES-GCM", iv: bytes.slice(0, IV_BYTES), additionalData: new TextEncoder().encode(nonce) };
  return new TextDecoder().decode(await crypto.subtle.decrypt(gcm, key, bytes.slice(IV_BYTES)));
}

/** Anyone on this computer can take a free port, so the page goes on only with a token that was encrypted with its key. */
async function reconnect(signal: AbortSignal): Promise<void> {
  const nonce = crypto.randomUUID();
  const reply = await fetch(`/reconnect?nonce=${nonce}`, { signal })
    .then((response) => response.text())
    .catch(() => Promise.reject(new Error(GONE)));
  root = `/${await decrypt(reply, nonce).catch(() => Promise.reject(new Error(REPLACED)))}/`;
  showAddress();
  isLost = false;
}

export const isConnected = (): boolean => !isLost;

/** The server is this same release, so its answers have the types of `views.ts`. */
export async function ask<View>(path: string, signal: AbortSignal): Promise<View> {
  if (isLost) await reconnect(signal);
  const response = await fetch(`${root}api/${path}`, { signal }).catch(() => null);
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
