import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { requireUnbundled } from "../../../common/installed.ts";
import { STATE_VERSION, stateSchema, stringifyState } from "./state.ts";
import { World } from "./world.ts";

export interface Storage {
  /** The latest world. What a caller changes in it is not saved. */
  peek(): World;
  /** Runs `change` on the latest world, with no other writer, and saves the result before resolving. */
  update<T>(change: (world: World) => T): Promise<T>;
}

export function memoryStorage(world: World): Storage {
  return { peek: () => world, update: (change) => new Promise((resolve) => resolve(change(world))) };
}

/** The file starts with a random revision, so its first bytes tell whether it changed, which its mtime cannot. */
const HEAD_BYTES = 64;
const headOf = (bytes: Buffer): string => bytes.toString("latin1", 0, HEAD_BYTES);

function parseWorld(path: string, bytes: Buffer): World {
  try {
    const saved: unknown = JSON.parse(bytes.toString());
    const { version } = z.object({ version: z.int() }).parse(saved);
    if (version !== STATE_VERSION) throw new Error(`it has version ${version}, and this devnet reads ${STATE_VERSION}`);
    return new World(stateSchema.parse(saved));
  } catch (cause) {
    const reason = cause instanceof z.ZodError ? z.prettifyError(cause).slice(0, 200) : (cause as Error).message;
    throw new Error(`The devnet state in ${path} is damaged (${reason}). Restore it, or run \`stp devnet reset\`.`, {
      cause,
    });
  }
}

class FileStorage implements Storage {
  /** Loaded here, since a devnet in memory must run where this addon cannot load. */
  readonly #locks = requireUnbundled(
    "fs-native-extensions",
    "A devnet in a directory",
  ) as typeof import("fs-native-extensions");
  readonly #path: string;
  readonly #lockPath: string;
  #cached: { head: string; world: World } | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(dir: string) {
    this.#path = join(dir, "devnet.json");
    this.#lockPath = join(dir, "devnet.lock");
  }

  create(genesis: () => World): Promise<void> {
    return this.#locked(() => {
      if (!fs.existsSync(this.#path)) this.#save(genesis());
    });
  }

  peek(): World {
    const fd = fs.openSync(this.#path, "r");
    try {
      const head = Buffer.alloc(HEAD_BYTES);
      fs.readSync(fd, head, 0, HEAD_BYTES, 0);
      if (this.#cached?.head !== headOf(head)) {
        this.#cached = { head: headOf(head), world: parseWorld(this.#path, fs.readFileSync(fd)) };
      }
      return this.#cached.world;
    } finally {
      fs.closeSync(fd);
    }
  }

  update<T>(change: (world: World) => T): Promise<T> {
    return this.#locked(() => {
      const world = this.peek();
      // If the change or the write fails, the world in memory is no longer the one on disk.
      this.#cached = undefined;
      const result = change(world);
      this.#save(world);
      return result;
    });
  }

  /** Not synced to disk: the devnet must outlive a killed process, not a power cut. */
  #save(world: World): void {
    const bytes = Buffer.from(stringifyState({ revision: randomUUID(), ...world.state }));
    const temporary = `${this.#path}.tmp`;
    fs.writeFileSync(temporary, bytes, { mode: 0o600 });
    fs.renameSync(temporary, this.#path);
    this.#cached = { head: headOf(bytes), world };
  }

  #locked<T>(work: () => T): Promise<T> {
    const result = this.#queue.then(async () => {
      const { tryLock, unlock, waitForLock } = this.#locks;
      const fd = fs.openSync(this.#lockPath, "a+", 0o600);
      try {
        if (!tryLock(fd)) await waitForLock(fd);
        try {
          return work();
        } finally {
          unlock(fd);
        }
      } finally {
        fs.closeSync(fd);
      }
    });
    this.#queue = result.catch(() => undefined);
    return result;
  }
}

/** The devnet kept in `dir`, which `genesis` makes if there is none. */
export async function fileStorage(dir: string, genesis: () => World): Promise<Storage> {
  fs.mkdirSync(dir, { recursive: true, mode: 0o700 });
  const storage = new FileStorage(dir);
  await storage.create(genesis);
  return storage;
}
