import { randomBytes } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs/promises";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { EngineError, messageOf } from "../../common/errors.ts";
import { toPlainJson } from "../../common/json.ts";
import { isSecret } from "../local-requests.ts";
import { createApi } from "./api.ts";
import { encryptToken, reconnectKey } from "./reconnect.ts";
import type { Source } from "./source.ts";

export interface InspectorOptions {
  port?: number;
  /** The address of Stately's page. Without it, the page can reach nothing but this server. */
  stately?: string;
  /** Names what it shows. An open page reconnects to the next server of this name on its port, and without one to none. */
  subject?: string;
  /** The built page. By default, the folder beside the bundle. */
  assets?: string;
}

export interface Inspector {
  /** Includes the access token. */
  url: string;
  /** Also closes the source. */
  close(): Promise<void>;
}

type HttpReply = [status: number, type: string, body: string];

const TYPES: Record<string, string> = {
  html: "text/html",
  css: "text/css",
  js: "text/javascript",
};
const plain = (status: number, text: string): HttpReply => [status, "text/plain", `${text}\n`];
const json = (status: number, value: unknown): HttpReply => [status, "application/json", toPlainJson(value)];
const WRONG_TOKEN =
  "This address has no access token, or one that ended when its inspector stopped. " +
  "Open the whole address that the running stp inspect printed.";

const headersFor = (stately: string | undefined): Record<string, string> => ({
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; " +
    `form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'${stately ? `; frame-src ${new URL(stately).origin}` : ""}`,
  // The access token is in the URL, so the browser must not send that on as a referrer.
  "referrer-policy": "no-referrer",
  "cache-control": "no-store",
  "x-content-type-options": "nosniff",
  "cross-origin-resource-policy": "same-origin",
});

/** Other sites' pages can reach loopback: they send their Origin, or their own Host after DNS rebinding. */
function isLocal({ headers: { host = "", origin } }: IncomingMessage): boolean {
  // Any port, so that it can be reached through a forwarded one.
  return /^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host) && (origin === undefined || origin === `http://${host}`);
}

/** Serves the page on loopback, to whoever has the token. It only reads. */
export async function serveInspector(source: Source, options: InspectorOptions = {}): Promise<Inspector> {
  const { port = 0, stately, subject, assets = fileURLToPath(new URL("inspector", import.meta.url)) } = options;
  const token = randomBytes(16).toString("hex");
  const api = createApi(source, stately ?? null);

  async function answer(request: IncomingMessage): Promise<HttpReply> {
    if (!isLocal(request)) return plain(403, "The inspector answers only its own page, at 127.0.0.1 or localhost.");
    if (request.method !== "GET" && request.method !== "HEAD") return plain(405, "The inspector is read-only.");
    const { pathname, searchParams } = new URL(request.url ?? "/", "http://localhost");
    const { localPort = 0 } = request.socket;
    if (pathname === "/reconnect" && subject !== undefined)
      return plain(200, encryptToken(subject, localPort, token, searchParams.get("nonce") ?? ""));
    const [, offered = "", path = ""] = /^\/(\w+)\/(.*)$/.exec(pathname) ?? [];
    if (!isSecret(offered, token)) return plain(403, WRONG_TOKEN);
    if (path === "api/reconnect-key")
      return json(200, { key: subject === undefined ? null : reconnectKey(subject, localPort) });
    if (path.startsWith("api/")) {
      const result = await api(path.slice("api/".length), searchParams);
      if (typeof result === "string") return [200, "image/svg+xml", result];
      return result === undefined ? json(404, { error: "There is no such operation or page." }) : json(200, result);
    }
    const name = path || "index.html";
    const type = TYPES[/^[a-z-]+\.(html|css|js)$/.exec(name)?.[1] ?? ""];
    const text = type && (await fs.readFile(join(assets, name), "utf8").catch(() => undefined));
    return type && text ? [200, type, text] : plain(404, "The inspector has no such file.");
  }

  const server = createServer((request, response) => {
    void answer(request)
      .catch((error: unknown) =>
        json(error instanceof EngineError && error.code === "invalid_input" ? 400 : 500, { error: messageOf(error) }),
      )
      .then(([status, type, body]) =>
        response.writeHead(status, { ...headersFor(stately), "content-type": `${type}; charset=utf-8` }).end(body),
      );
  });
  try {
    await once(server.listen(port, "127.0.0.1"), "listening");
  } catch (error) {
    await source.close();
    throw new EngineError(
      "error",
      `Cannot listen on port ${port} (${messageOf(error)}). Give another --port, or none.`,
    );
  }
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/${token}/`,
    async close() {
      server.close().closeAllConnections();
      await source.close();
    },
  };
}
