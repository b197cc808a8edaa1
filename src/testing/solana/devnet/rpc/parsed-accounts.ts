/** `jsonParsed`, following parse_token.rs, parse_token_extension.rs and parse_address_lookup_table.rs in Agave. */
import type { Extension } from "@solana-program/token-2022";
import { type Address, isOption, type Option, unwrapOption } from "@solana/kit";
import { type Account, bufferOf, type State } from "../accounts.ts";
import { PROGRAMS } from "../addresses.ts";
import type { Tokens } from "../tokens.ts";
import { tableAddresses } from "../transaction.ts";

const ACCOUNT_STATES = ["uninitialized", "initialized", "frozen"];

export function uiAmount(units: bigint, decimals: number): object {
  const digits = String(units).padStart(decimals + 1, "0");
  const point = digits.length - decimals;
  const uiAmountString = `${digits.slice(0, point)}.${digits.slice(point)}`.replace(/\.?0*$/, "");
  return { amount: String(units), decimals, uiAmount: Number(uiAmountString), uiAmountString };
}

/** An extension writes a missing address as zeros, which spell the system program's. */
function plain(value: unknown): unknown {
  if (isOption(value)) return unwrapOption(value);
  if (value instanceof Map) return [...value];
  return value === PROGRAMS.system ? null : value;
}

function parseExtension(extension: Extension): object {
  const { __kind: kind, ...fields } = extension;
  // Agave spells out their ciphertexts, which nothing here can make.
  if (kind.startsWith("Confidential")) return { extension: "unparseableExtension" };
  const name = kind.charAt(0).toLowerCase() + kind.slice(1);
  if (extension.__kind === "DefaultAccountState") {
    return { extension: name, state: { accountState: ACCOUNT_STATES[extension.state] } };
  }
  const state = Object.entries(fields).map(([field, value]): [string, unknown] => [field, plain(value)]);
  return state.length === 0 ? { extension: name } : { extension: name, state: Object.fromEntries(state) };
}

function parseExtensions(option: Option<Extension[]>): object[] | undefined {
  const extensions = (unwrapOption(option) ?? []).filter((extension) => extension.__kind !== "Uninitialized");
  return extensions.length > 0 ? extensions.map(parseExtension) : undefined;
}

function parseTokenData(tokens: Tokens, state: State, account: Account): object | undefined {
  const mint = tokens.mint(account);
  if (mint) {
    const info = {
      decimals: mint.decimals,
      extensions: parseExtensions(mint.extensions),
      freezeAuthority: unwrapOption(mint.freezeAuthority),
      isInitialized: mint.isInitialized,
      mintAuthority: unwrapOption(mint.mintAuthority),
      supply: String(mint.supply),
    };
    return { info, type: "mint" };
  }
  const token = tokens.token(account);
  const decimals = token && tokens.mint(state(token.mint))?.decimals;
  if (!token || decimals === undefined) return undefined;
  const delegate: Address | null = unwrapOption(token.delegate);
  const reserve = unwrapOption(token.isNative);
  const info = {
    closeAuthority: unwrapOption(token.closeAuthority) ?? undefined,
    ...(delegate && { delegate, delegatedAmount: uiAmount(token.delegatedAmount, decimals) }),
    extensions: parseExtensions(token.extensions),
    isNative: reserve !== null,
    mint: token.mint,
    owner: token.owner,
    rentExemptReserve: reserve === null ? undefined : uiAmount(reserve, decimals),
    state: ACCOUNT_STATES[token.state],
    tokenAmount: uiAmount(token.amount, decimals),
  };
  return { info, type: "account" };
}

const tokenProgramName = (program: Address): string => (program === PROGRAMS.token ? "spl-token" : "spl-token-2022");

export function parseData(tokens: Tokens, state: State, account: Account): object | undefined {
  const space = account.data.length;
  if (account.owner === PROGRAMS.lookupTable) {
    const data = bufferOf(account.data);
    const info = {
      addresses: tableAddresses(data),
      deactivationSlot: String(data.readBigUInt64LE(4)),
      lastExtendedSlot: String(data.readBigUInt64LE(12)),
      lastExtendedSlotStartIndex: data[20],
    };
    return { parsed: { info, type: "lookupTable" }, program: "address-lookup-table", space };
  }
  const parsed = parseTokenData(tokens, state, account);
  return parsed && { parsed, program: tokenProgramName(account.owner), space };
}
