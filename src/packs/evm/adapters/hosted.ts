import { z } from "zod";
import {
  accountSchema,
  adapt,
  commonShape,
  parseOptions,
  type AdaptedSigner,
  type AdapterOptions,
  type Provider,
  type SigningAccount,
} from "./adapter.ts";

// A service, or a proxy before it, may quote the request's credentials. They are inside the SDK's client, so the engine
// cannot know them in order to remove them. Only statuses and codes are therefore taken from an error, never its text.

export interface HostedSignerOptions extends AdapterOptions {
  account: SigningAccount;
}

const optional = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> => schema.optional().catch(undefined);
const status = optional(z.int().min(100).max(599));
const code = optional(z.string().regex(/^[a-z]{2,16}(_[a-z]{2,16}){0,5}$/));

/** The fields of the three SDKs' errors that say what happened. */
const errorSchema = z
  .object({
    status,
    statusCode: status,
    errorType: code,
    error: optional(z.object({ code })),
    activityId: optional(z.guid()),
    activityStatus: optional(z.string().regex(/^ACTIVITY_STATUS_[A-Z_]{1,30}$/)),
    message: z.string().catch(""),
  })
  .catch({ message: "" } as never);

const UNREACHABLE = "it could not be reached; check its URL and the network";
const UNAUTHORIZED = "check its credentials";
const classOf = (error: unknown): string =>
  `its SDK threw ${error instanceof Error ? error.constructor.name : "something else than an error"}; check how its client is set up`;

function httpCause(httpStatus: number, name: string | undefined): string {
  const answer = [`HTTP ${httpStatus}`, name].filter(Boolean).join(" ");
  return [401, 403].includes(httpStatus) && name !== "policy_violation" ? `${answer}; ${UNAUTHORIZED}` : answer;
}

const CDP: Provider = {
  kind: "cdp",
  title: "CDP",
  explain(error) {
    const { statusCode, errorType } = errorSchema.parse(error);
    const unanswered = errorType?.startsWith("network_") ? UNREACHABLE : classOf(error);
    return {
      byPolicy: errorType === "policy_violation",
      cause: statusCode ? httpCause(statusCode, errorType) : unanswered,
    };
  },
};

const PRIVY: Provider = {
  kind: "privy",
  title: "Privy",
  explain(error) {
    const { status: httpStatus, error: body, message } = errorSchema.parse(error);
    const unanswered = /^(Connection error|Request timed out)/.test(message) ? UNREACHABLE : classOf(error);
    return {
      byPolicy: body?.code === "policy_violation",
      cause: httpStatus ? httpCause(httpStatus, body?.code) : unanswered,
    };
  },
};

/** Turnkey answers with gRPC's status codes. */
const [PERMISSION_DENIED, UNAUTHENTICATED] = ["7", "16"];

const TURNKEY: Provider = {
  kind: "turnkey",
  title: "Turnkey",
  explain(error) {
    const { activityId, activityStatus, message } = errorSchema.parse(error);
    if (activityStatus)
      return {
        byPolicy: /_(CONSENSUS_NEEDED|REJECTED)$/.test(activityStatus),
        cause: `the activity${activityId ? ` ${activityId}` : ""} is ${activityStatus}, and the engine does not wait for it`,
      };
    // @turnkey/viem keeps only the text of the error that it wraps.
    const [, grpc, http] = /^Failed to sign: (?:Turnkey error (\d{1,2}):|(\d{3}) )/.exec(message) ?? [];
    if (grpc === PERMISSION_DENIED) return { byPolicy: true, cause: `error ${grpc}, permission denied` };
    if (grpc) return { byPolicy: false, cause: `error ${grpc}${grpc === UNAUTHENTICATED ? `; ${UNAUTHORIZED}` : ""}` };
    const unanswered = /fetch failed|request to .* failed/.test(message) ? UNREACHABLE : classOf(error);
    return { byPolicy: false, cause: http ? httpCause(Number(http), undefined) : unanswered };
  },
};

const optionsSchema = z.strictObject({ account: accountSchema, ...commonShape });

function hostedSigner(provider: Provider, given: HostedSignerOptions): AdaptedSigner {
  const options = parseOptions(provider, optionsSchema, given);
  return adapt(provider, options.account, options);
}

/** Signs with a server account of @coinbase/cdp-sdk, such as `await cdp.evm.getAccount({ name })`. CDP never sends. */
export const cdpSigner = (options: HostedSignerOptions): AdaptedSigner => hostedSigner(CDP, options);

/** Signs with the account that `createViemAccount` of @privy-io/node/viem gives. Privy never sends. */
export const privySigner = (options: HostedSignerOptions): AdaptedSigner => hostedSigner(PRIVY, options);

/** Signs with the account that `createAccount` of @turnkey/viem gives. */
export const turnkeySigner = (options: HostedSignerOptions): AdaptedSigner => hostedSigner(TURNKEY, options);
