import { Command, Option } from "commander";
import manifest from "../../../package.json" with { type: "json" };
import { addRecordingCommands } from "./recording-commands.ts";
import type { DevnetCommands } from "./pack-devnet.ts";
import { flagsOf, numberIn, waits } from "./options.ts";
import { addTreasuryCommands } from "./treasury-commands.ts";

/** The commands load on demand, which keeps `--help` quick. */
const load = (): Promise<typeof import("./commands.ts")> => import("./commands.ts");
const loadDevnet = (): Promise<typeof import("./devnet.ts")> => import("./devnet.ts");
/** The commands that each pack's devnet has. */
async function loadDevnetOf(command: Command): Promise<DevnetCommands | typeof import("./devnet.ts")> {
  const { pack } = command.opts<{ pack: string }>();
  if (pack === "stp") return loadDevnet();
  return (await (pack === "evm" ? import("./devnet-evm.ts") : import("./devnet-solana.ts"))).commands;
}
const packOption = (): Option =>
  new Option("--pack <name>", "whose devnet").choices(["stp", "evm", "solana"]).default("stp");

function addActionCommands(program: Command): void {
  const takesAction = (name: "read" | "prepare" | "run", description: string): Command =>
    program
      .command(name)
      .description(description)
      .argument("[action]", "an action's id; without one, they are listed")
      .usage("<action> [--input '<json>' | --<field> <value> ...]")
      .helpOption(false)
      .allowUnknownOption()
      .allowExcessArguments()
      .action(async (_action: unknown, _options: unknown, command: Command) =>
        (await load()).callAction(name, command.args, flagsOf(command)),
      );
  takesAction("read", "run an action that moves nothing");
  takesAction("prepare", "plan an action, and show its steps, fees and risks");
  const queues = (command: Command): Command =>
    waits(command).option("--queue", "wait its turn if another operation holds its lock");
  queues(takesAction("run", "prepare an action, and execute it"));
  queues(program.command("execute").description("carry out a prepared intent, once"))
    .requiredOption("--intent <id>", "the intent_id from prepare")
    .action(async (options: { intent: string }, command: Command) =>
      (await load()).execute(options.intent, flagsOf(command)),
    );
}

function addOperationCommands(program: Command): void {
  program
    .command("status")
    .description("show an operation, or the unfinished and latest ones")
    .argument("[operation]", "an operation's id")
    .action(async (id: string | undefined, _options: unknown, command: Command) =>
      (await import("./status.ts")).status(id, flagsOf(command)),
    );
  waits(program.command("resume").description("go on with every unfinished operation")).action(
    async (_options: unknown, command: Command) => (await load()).resume(flagsOf(command)),
  );
  program
    .command("watch")
    .description("watch the channel, punish and sweep, and drive unfinished operations on")
    .option("--once", "look once, see any claim through its broadcast, and exit")
    .action(async (_options: unknown, command: Command) =>
      (await import("./watch.ts")).watch(command.optsWithGlobals()),
    );
  program
    .command("approve")
    .description("approve a prepared intent; for a person at a terminal")
    .argument("<intent>", "the intent_id from prepare")
    .action(async (id: string, _options: unknown, command: Command) =>
      (await import("./approve.ts")).approve(id, flagsOf(command)),
    );
  const choices = ["applied", "notApplied", "abandon", "acceptFees", "resetMarks"];
  const choice = (flags: string, description: string): Option => {
    const option = new Option(flags, description);
    return option.conflicts(choices.filter((name) => name !== option.attributeName()));
  };
  waits(program.command("resolve").description("decide what the evidence cannot; for a person at a terminal"))
    .argument("[operation]", "an operation's id")
    .addOption(choice("--applied <txid>", "the request took effect, as this transaction"))
    .addOption(choice("--not-applied", "the request did nothing"))
    .addOption(choice("--abandon", "stop following it, and free the wallet"))
    .addOption(choice("--accept-fees", "you have seen that it was overcharged, and sends may go on"))
    .addOption(choice("--reset-marks", "take the wallet's present commitment as the latest"))
    .action(async (id: string | undefined, _options: unknown, command: Command) =>
      (await import("./resolve.ts")).resolve(id, command.optsWithGlobals()),
    );
}

function addHandOffCommands(program: Command): void {
  const handOff = program.command("hand-off").description("have another wallet sign an EVM intent");
  handOff
    .command("calls")
    .description("give a prepared intent's unsigned calls, once; it can then no longer be executed here")
    .requiredOption("--intent <id>", "the intent_id from prepare")
    .option("--again", "give them again, where the wallet never got them")
    .option("--fork", "the wallet is on the same fork, with a throwaway key")
    .action(async (_options: unknown, command: Command) =>
      (await import("./hand-off.ts")).calls(command.optsWithGlobals()),
    );
  handOff
    .command("follow")
    .description("follow the wallet's transactions, and hold them to the intent")
    .argument("<operation>", "the operation's id")
    .argument("<hash...>", "each transaction's hash")
    .option("--timeout <s>", "return after this many seconds, leaving it pending", numberIn(0, 2_000_000))
    .action(async (id: string, hashes: string[], _options: unknown, command: Command) =>
      (await import("./hand-off.ts")).follow(id, hashes, flagsOf(command)),
    );
}

function addServiceCommands(program: Command): void {
  program
    .command("doctor")
    .description("check the configuration, the RPCs and the signers, and list what evidence the wallet gives")
    .option("--online", "also read Sato's action status, and send it this folder's template files to check for drift")
    .action(async (_options: unknown, command: Command) =>
      (await import("./doctor.ts")).doctor(command.optsWithGlobals()),
    );
  program
    .command("simulate")
    .description("run the engine on the devnet under random faults, and check its promises")
    .addOption(new Option("--pack <name>", "whose").choices(["stp", "evm", "solana", "x402", "all"]).default("stp"))
    .option(
      "--runs <n>",
      "how many, of about 30 operations each for stp and 8 for the others",
      numberIn(1, 100_000_000),
      100,
    )
    .option("--seed <n>", "the first run's seed; by default, a random one", numberIn(0, 2 ** 30))
    .action(async (_options: unknown, command: Command) =>
      (await import("./simulate.ts")).simulateCommand(command.optsWithGlobals()),
    );
  program
    .command("conformance")
    .description("test the wallet's adapter against SAT20's contract; it only reads unless told otherwise")
    .option("--move", "also spend a few thousand sats from a ready channel; never on mainnet")
    .option("--close", "end by force closing the channel; never on mainnet")
    .action(async (_options: unknown, command: Command) =>
      (await import("./conformance.ts")).conformanceCommand(command.optsWithGlobals()),
    );
  program
    .command("mcp")
    .description("serve the actions as MCP tools, over stdio or HTTP")
    .option("--http", "serve Streamable HTTP on loopback, to callers with the bearer token")
    .addOption(
      new Option("--port <n>", "the port; by default a free one")
        .argParser(numberIn(0, 65_535))
        .implies({ http: true }),
    )
    .addOption(
      new Option("--toolsets <name>", "the goals, or every action").choices(["default", "all"]).default("default"),
    )
    .action(async ({ http }: { http?: boolean }, command: Command) =>
      (http ? (await import("./mcp-http.ts")).mcpOverHttp : (await import("./mcp.ts")).mcp)(command.optsWithGlobals()),
    );
  program
    .command("receipts")
    .description("the chain of receipts")
    .command("verify")
    .description("check that no receipt has been edited, moved or removed")
    .action(async (_options: unknown, command: Command) => (await load()).verifyReceipts(flagsOf(command)));
  program
    .command("serve")
    .description("stand in front of the wallet, speaking SAT20's adapter contract over HTTP or as a command")
    .argument("[request]", "answer this JSON request, and exit")
    .option("--port <n>", "the port; 0 takes a free one", numberIn(0, 65_535), 0)
    .option("--answer-within <s>", "give a handle to poll after this many seconds", numberIn(0, 90), 20)
    .addOption(new Option("--wallet-url <url>", "the wallet that it stands in front of").conflicts("walletCmd"))
    .option("--wallet-cmd <command>", "the same, as a command")
    .action(async (request: string | undefined, _options: unknown, command: Command) =>
      (await import("./serve.ts")).serve(request, command.optsWithGlobals()),
    );
}

function addPolicyCommands(program: Command): void {
  program
    .command("policy")
    .description("the policy file")
    .command("compile")
    .description("print the policy as a hosted signer's own, and list what that signer cannot enforce")
    .addOption(new Option("--target <name>", "the signer").choices(["cdp", "privy", "turnkey"]).makeOptionMandatory())
    .requiredOption("--address <address>", "the signer's EVM or Solana account")
    .option("--network <chain>", "compile for this chain alone, such as base")
    .option("--user <id>", "for Turnkey, the user whose API key the agent holds")
    .action(async (_options: unknown, command: Command) =>
      (await import("./policy-compile.ts")).compilePolicy(command.optsWithGlobals()),
    );
}

function addDatabaseCommands(program: Command): void {
  program
    .command("worker")
    .description("drive operations and watch channels for many wallets, on PostgreSQL")
    .requiredOption("--config <file>", "the wallets to serve, and their policies")
    .option("--health-port <n>", "answer GET /health on this port; 0 takes a free one", numberIn(0, 65_535))
    .option("--health-host <address>", "the address for that port", "127.0.0.1")
    .action(async (_options: unknown, command: Command) =>
      (await import("./worker.ts")).work(command.optsWithGlobals()),
    );
  const database = program.command("database").description("manage the PostgreSQL database in STP_DATABASE_URL");
  database
    .command("import")
    .description("move a state directory into the database, operations in flight included")
    .argument("<directory>", "the state directory, which is unusable afterwards")
    .action(async (dir: string, _options: unknown, command: Command) =>
      (await import("./database.ts")).importState(dir, flagsOf(command)),
    );
  database
    .command("retire")
    .description("have the workers leave a wallet alone; its state stays")
    .argument("<address>", "the wallet's address, or the account's name")
    .action(async (address: string, _options: unknown, command: Command) =>
      (await import("./database.ts")).retire(address, flagsOf(command)),
    );
}

function addWalletCommands(program: Command): void {
  const wallet = program.command("wallet").description("manage the wallet's keys; for a person at a terminal");
  for (const [op, description] of [
    ["create", "create a wallet, and show its mnemonic"],
    ["import", "import a wallet from its mnemonic"],
    ["unlock", "unlock the wallet"],
    ["export_mnemonic", "show the wallet's mnemonic"],
    ["change_password", "change the wallet's password"],
  ] as const) {
    wallet
      .command(op.replace("_", "-"))
      .description(description)
      .action(async (_options: unknown, command: Command) =>
        (await import("./wallet.ts")).manageWallet(op, flagsOf(command)),
      );
  }
}

function addDevnetCommands(program: Command): void {
  const devnet = program
    .command("devnet")
    .description("control the devnet: the embedded one, or the served one that the environment names");
  devnet
    .command("serve")
    .description("serve a new devnet on loopback")
    .addOption(packOption())
    .option("--port <n>", "the port; 0 takes a free one", numberIn(0, 65_535), 0)
    .addOption(
      new Option("--chain <name>", "the network whose addresses to imitate")
        .choices(["devnet", "testnet", "mainnet"])
        .default("devnet"),
    )
    .addOption(
      new Option("--dialect <name>", "the kind of wallet")
        .choices(["contract", "pwa", "pwa-a", "transcend"])
        .default("contract"),
    )
    .option("--block-ms <n>", "milliseconds between blocks, for STP on L1", numberIn(1, 86_400_000), 1000)
    .option("--withhold <what...>", "what the wallet keeps back, as real ones do")
    .action(async (_options: unknown, command: Command) =>
      (await loadDevnetOf(command)).serve(command.optsWithGlobals()),
    );
  devnet
    .command("fund")
    .description("have a stranger pay an address")
    .addOption(packOption())
    .requiredOption("--amount <amount>", "how much, in the asset's own unit")
    .option("--asset <name>", "which asset; by default sats, or the chain's coin")
    .addOption(new Option("--layer <name>", "where").choices(["btc_l1", "satoshinet"]).default("btc_l1"))
    .option("--address <address>", "by default, the wallet's")
    .action(async (_options: unknown, command: Command) =>
      (await loadDevnetOf(command)).fund(command.optsWithGlobals()),
    );
  devnet
    .command("mine")
    .description("mine blocks, for STP on L1")
    .addOption(packOption())
    .argument("[blocks]", "how many", numberIn(0, 1_000_000), 1)
    .action(async (blocks: number, _options: unknown, command: Command) =>
      (await loadDevnetOf(command)).mine(blocks, flagsOf(command)),
    );
  devnet
    .command("fault")
    .description('inject a fault, or end them all with "heal"')
    .addOption(packOption())
    .argument("<kind>", "such as reply_lost")
    .argument("[field=value...]", "such as op=stp.unlock count=2")
    .action(async (kind: string, fields: string[], _options: unknown, command: Command) =>
      (await loadDevnetOf(command)).fault(kind, fields, flagsOf(command)),
    );
  for (const [name, description] of [
    ["ledger", "show where every sat is"],
    ["reset", "start the embedded devnet and its operations afresh"],
  ] as const) {
    devnet
      .command(name)
      .description(description)
      .action(async (_options: unknown, command: Command) => (await loadDevnet())[name](flagsOf(command)));
  }
}

export function createProgram(): Command {
  const program = new Command("stp")
    .description("Moves money for an agent, safely and once.")
    .version(manifest.version, "-v, --version")
    .option("--json", "print one JSON envelope on stdout")
    .option("--policy <file>", "the policy file; by default STP_POLICY or policy.json")
    .option("--setup <module>", "a module whose default export is createEngine's options; by default STP_SETUP")
    .option("--rpc <url>", "the RPC of an EVM chain, in place of each SATO_RPC_URL_<CHAIN>")
    .configureHelp({ showGlobalOptions: true })
    .addHelpText("after", "\nExit codes: 0 done, 1 error or failed, 2 refused, 3 not finished.");
  program.configureOutput({
    outputError(text, write) {
      const error = { code: "invalid_input", message: text.replace(/^error: /, "").trim() };
      if (process.argv.includes("--json"))
        console.log(JSON.stringify({ ok: false, tool: program.args[0] ?? "stp", command: program.args[0], error }));
      else write(text);
    },
  });
  program
    .command("demo")
    .description("on new devnets, pay through a crash on STP and on EVM, and refuse a swap that lies")
    .action(async (_options: unknown, command: Command) => (await import("./demo/index.ts")).demo(flagsOf(command)));
  addActionCommands(program);
  addTreasuryCommands(program);
  addOperationCommands(program);
  addHandOffCommands(program);
  addServiceCommands(program);
  addRecordingCommands(program, numberIn(0, 65_535));
  addPolicyCommands(program);
  addDatabaseCommands(program);
  addWalletCommands(program);
  addDevnetCommands(program);
  return program;
}
