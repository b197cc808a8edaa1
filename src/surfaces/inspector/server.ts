import { createHash, createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs/promises";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { EngineError, messageOf } from "../../common/errors.ts";
import { toPlainJson } from "../../common/json.ts";
import { createApi } from "./api.ts";
import type { Source } from "./source.ts";

export interface InspectorOptions {
  port?: number;
  /** The address of Stately's page. Without it, the page can reach nothing but this server. */
  stately?: string;
  /** The access token for the port that it gets. By default a random one, so that no page outlives this server. */
  tokenFor?: (port: number) => string;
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
const hashOf = (text: string): Buffer => createHash("sha256").update(text).digest();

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
  const { port = 0, stately, assets = fileURLToPath(new URL("inspector", import.meta.url)) } = options;
  let token = randomBytes(16).toString("hex");
  const api = createApi(source, stately ?? null);

  async function answer(request: IncomingMessage): Promise<HttpReply> {
    if (!isLocal(request)) return plain(403, "The inspector answers only its own page, at 127.0.0.1 or localhost.");
    if (request.method !== "GET" && request.method !== "HEAD") return plain(405, "The inspector is read-only.");
    const { pathname, searchParams } = new URL(request.url ?? "/", "http://localhost");
    // A page that has lost its server asks whoever has the port to prove that it knows the token, before it sends that again.
    if (pathname === "/proof")
      return plain(
        200,
        createHmac("sha256", token)
          .update(searchParams.get("nonce") ?? "")
          .digest("hex"),
      );
    const [, offered = "", path = ""] = /^\/(\w+)\/(.*)$/.exec(pathname) ?? [];
    if (!timingSafeEqual(hashOf(offered), hashOf(token))) {
      return plain(403, "Open the whole address that stp inspect printed. It holds the access token.");
    }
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
  const taken = (server.address() as AddressInfo).port;
  token = options.tokenFor?.(taken) ?? token;
  return {
    url: `http://127.0.0.1:${taken}/${token}/`,
    async close() {
      server.close().closeAllConnections();
      await source.close();
    },
  };
}
