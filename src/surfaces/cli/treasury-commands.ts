import { Option, type Command } from "commander";
import type { HistoryQuery } from "../../core/history/search.ts";
import { flagsOf, numberIn, onlyOnce, waits } from "./options.ts";

const accounts = (): Promise<typeof import("./accounts.ts")> => import("./accounts.ts");

const inPeriod = (command: Command): Command =>
  command
    .option("--since <when>", "from this month, date or time: 2026-12, 2026-12-01 or 2026-12-01T09:00:00Z")
    .option("--until <when>", "to the end of this month or date, or up to this time");

export function addTreasuryCommands(program: Command): void {
  waits(program.command("pay").description("pay one recipient, or all in a CSV file, each once"))
    .argument("[file]", "a CSV file with the columns chain, to, asset, amount and, if you like, memo")
    .option("--chain <name>", "bitcoin, satoshinet, or an EVM or Solana chain such as base", onlyOnce)
    .option("--to <address>", "the recipient", onlyOnce)
    .option("--asset <name>", "sats, a symbol such as USDC, protocol:f:ticker, or a token's address", onlyOnce)
    .option("--amount <amount>", "in the asset's own unit", onlyOnce)
    .option("--memo <text>", "a note for your own records", onlyOnce)
    .option("--key <name>", "the idempotency key; by default, the payments themselves", onlyOnce)
    .addOption(new Option("--idempotency-key <name>", "the same as --key").argParser(onlyOnce).conflicts("key"))
    .option("--dry-run", "show the plan, and send nothing")
    .action(async (file: string | undefined, _options: unknown, command: Command) =>
      (await import("./pay.ts")).pay(file, flagsOf(command)),
    );
  program
    .command("approvals")
    .description("list the intents that wait for a person")
    .action(async (_options: unknown, command: Command) => (await import("./approve.ts")).approvals(flagsOf(command)));
  program
    .command("reject")
    .description("decline an intent, for good")
    .argument("<intent>", "the intent_id from prepare")
    .action(async (id: string, _options: unknown, command: Command) =>
      (await import("./approve.ts")).reject(id, flagsOf(command)),
    );
  waits(program.command("cancel").description("withdraw an intent, or stop an operation before its next send"))
    .argument("<id>", "an intent's or an operation's id")
    .action(async (id: string, _options: unknown, command: Command) =>
      (await import("./cancel.ts")).cancel(id, flagsOf(command)),
    );
  program
    .command("balance")
    .description("show what is held, on every chain")
    .action(async (_options: unknown, command: Command) => (await accounts()).balance(flagsOf(command)));
  inPeriod(program.command("history").description("list operations, newest first"))
    .option("--asset <name>", "a symbol, or a name as the policy writes it")
    .option("--recipient <address>", "who was paid")
    .addOption(
      new Option("--outcome <outcome>", "how it stands").choices([
        "confirmed",
        "pending",
        "blocked",
        "failed",
        "needs_operator",
      ]),
    )
    .option("--txid <hash>", "one of its transactions")
    .option("--memo <words>", "words of its memo")
    .option("--key <name>", "its idempotency key")
    .option("--plan <operation>", "the payments of this run of stp pay")
    .option("--limit <n>", "how many on a page; by default 50", numberIn(1, 1_000))
    .option("--cursor <next>", "go on from where a page ended")
    .action(async (query: HistoryQuery, command: Command) => (await accounts()).history(query, flagsOf(command)));
  inPeriod(
    program.command("statement").description("show opening balances, each movement and fee, and closing balances"),
  )
    .option("--csv", "print it as CSV")
    .action(async ({ since, until }: HistoryQuery, command: Command) =>
      (await accounts()).statement({ since, until }, flagsOf(command)),
    );
  program
    .command("prune")
    .description("drop old recordings and expired intents; receipts, keys and history stay")
    .option("--keep-days <n>", "keep the recordings of this many days; by default 90", numberIn(0, 36_500))
    .action(async (_options: unknown, command: Command) => (await accounts()).prune(flagsOf(command)));
}
