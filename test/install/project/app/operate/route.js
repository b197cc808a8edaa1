import { operate } from "../../operations.mjs";

export const POST = async () => Response.json(await operate());
