import type { Channel } from "../state.ts";
import { isLive, isUnfinished, type World } from "../world.ts";
import { ServiceError, route, type Routes } from "./routes.ts";
import { channelJson, reservationJson } from "./sdk-json.ts";

function liveChannel({ state: { core } }: World): Channel | undefined {
  return isLive(core.channel) ? core.channel : undefined;
}

const ROUTES: Routes<World> = {
  "GET /info/channels": (world) => ({ channels: liveChannel(world) ? [world.channelId] : [] }),
  "GET /info/channel/:": (world, [id = ""]) => {
    const channel = liveChannel(world);
    if (!channel || id !== world.channelId) throw new ServiceError(`can't find channel ${id}`);
    return { channel: channelJson(world, channel, "remote") };
  },
  "GET /info/resvs": ({ state }) => ({ resvs: state.core.reservations.filter(isUnfinished).map(({ id }) => ({ id })) }),
  "GET /info/resv/:": (world, [wanted]) => {
    const reservation = world.state.core.reservations.filter(isUnfinished).find(({ id }) => id.toString() === wanted);
    if (!reservation) throw new ServiceError("reservation not found");
    return { resvs: reservationJson(world, reservation).json };
  },
};

/** The Core Node's management RPC. */
export function askCoreNode(world: World, path: string, body: unknown): object {
  return route(ROUTES, world, path, body);
}
