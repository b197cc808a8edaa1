import { z } from "zod";
import { WalletError } from "../protocol.ts";

/** What a node or indexer reports as code -1. */
export class ServiceError extends Error {}

/** Keyed by method and path, with `:` for each parameter, as in `GET /btc/rawtx/:`. */
export type Routes<Context> = Record<string, (context: Context, params: string[], body: unknown) => object>;

/** SAT20's services use gin, which decodes a path before it routes, so an escaped slash divides it too. */
export function pathOf(target: string): string {
  const [path = ""] = target.split("?", 1);
  if (!path.includes("%")) return path;
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}

const partsOf: Record<string, string[]> = {};

/** Answers in the `{code, msg}` envelope, where not-found and backend failure look alike. */
export function route<Context>(routes: Routes<Context>, context: Context, path: string, body: unknown): object {
  const method = body === undefined ? "GET " : "POST ";
  const segments = `${method}${pathOf(path)}`.split("/");
  for (const pattern in routes) {
    const parts = (partsOf[pattern] ??= pattern.split("/"));
    if (parts.length !== segments.length || parts.some((part, at) => part !== ":" && part !== segments[at])) continue;
    try {
      const params = segments.filter((_segment, at) => parts[at] === ":");
      return { code: 0, msg: "ok", ...routes[pattern]?.(context, params, body) };
    } catch (error) {
      if (error instanceof z.ZodError) return { code: -1, msg: z.prettifyError(error) };
      if (error instanceof ServiceError || error instanceof WalletError) return { code: -1, msg: error.message };
      throw error;
    }
  }
  return { code: -1, msg: "404 page not found" };
}
