import { z } from "zod";
import { EngineError, messageOf, plainText } from "../../common/errors.ts";
import { HttpError, httpEndpoint } from "../../common/http.ts";
import { FIRST_FAULT } from "../../common/compiled.ts";
import type { ServiceName, ServiceOptions } from "./settings.ts";

interface Service {
  title: string;
  url: string;
  headers: (apiKey: string | undefined) => Record<string, string | undefined>;
}

export const SATO_URL = "https://satohub.ai";

const SERVICES: Record<ServiceName, Service> = {
  lifi: { title: "LI.FI", url: "https://li.quest", headers: (key) => ({ "x-lifi-api-key": key }) },
  "0x": { title: "0x", url: "https://api.0x.org", headers: (key) => ({ "0x-api-key": key, "0x-version": "v2" }) },
  jupiter: { title: "Jupiter", url: "https://api.jup.ag", headers: (key) => ({ "x-api-key": key }) },
  sato: { title: "Sato", url: SATO_URL, headers: () => ({}) },
  safe: {
    title: "The Safe Transaction Service",
    url: "https://api.safe.global",
    headers: (key) => ({ authorization: key && `Bearer ${key}` }),
  },
};

const TIMEOUT_MS = 15_000;

export class ServiceError extends EngineError {
  constructor(
    message: string,
    readonly status: number | null,
  ) {
    super("error", message);
  }
}

export function unlessNotFound(error: unknown): null {
  if (error instanceof ServiceError && error.status === 404) return null;
  throw error;
}

/** In decimal or in hex. A JSON number would have lost digits. */
export const units = z
  .string()
  .regex(/^(\d{1,78}|0x[\da-f]{1,64})$/i)
  .transform((text) => BigInt(text));
export const words = z.string().transform(plainText);

export interface ServiceRequest {
  path: string;
  query?: Record<string, string | number | bigint>;
  body?: object;
}

/** Asks a hosted service once. Redirects are not followed, so its key goes to no other host. */
export async function ask<T, Name extends ServiceName>(
  { services }: { services: Record<NoInfer<Name>, ServiceOptions> },
  name: Name,
  schema: z.ZodType<T>,
  { path, query = {}, body }: ServiceRequest,
): Promise<T> {
  const { title, url, headers } = SERVICES[name];
  const given = Object.entries(headers(services[name].apiKey)).filter((entry): entry is [string, string] => !!entry[1]);
  const endpoint = httpEndpoint(services[name].url ?? url, () => TIMEOUT_MS, { headers: Object.fromEntries(given) });
  const search = new URLSearchParams(
    Object.entries(query).map(([key, value]): [string, string] => [key, String(value)]),
  );
  const reply = await endpoint(`${path}?${search.toString()}`, body).catch((error: unknown) => {
    const http = error instanceof HttpError ? error : null;
    const cause = plainText(`${messageOf(error)} ${http?.body ?? ""}`);
    throw new ServiceError(`${title} did not give an answer (${cause}).`, http?.status ?? null);
  });
  const parsed = schema.safeParse(reply, FIRST_FAULT);
  if (parsed.success) return parsed.data;
  throw new ServiceError(`${title} gave a malformed reply (${plainText(messageOf(parsed.error))}).`, null);
}
