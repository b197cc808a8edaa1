import { assign, fromPromise, setup } from "xstate";

const unprovided = fromPromise<unknown, unknown>(() => Promise.reject(new Error("The runtime runs this.")));

/** Looks, pays once, then waits a second. */
export const errand = (version = "1") =>
  setup({ actors: { look: unprovided, pay: unprovided }, delays: { second: 1000 } }).createMachine({
    id: "errand",
    version,
    context: { saw: null as unknown },
    initial: "looking",
    states: {
      looking: {
        invoke: {
          src: "look",
          input: "the price",
          onDone: { target: "paying", actions: assign({ saw: ({ event }) => event.output }) },
        },
        on: { AGAIN: { target: "looking", reenter: true } },
      },
      paying: {
        invoke: {
          src: "pay",
          input: ({ context }: { context: { saw: unknown } }) => context.saw,
          onDone: "waiting",
          onError: "unsure",
        },
      },
      unsure: { on: { PAID: "waiting" } },
      waiting: { after: { second: "finished" }, on: { NOTE: { actions: assign({ saw: "a note" }) } } },
      finished: { type: "final" },
    },
    output: ({ context }) => context.saw,
  });

export const parent = (childVersion = "1") =>
  setup({ actors: { errand: errand(childVersion) } }).createMachine({
    id: "parent",
    version: "1",
    initial: "delegating",
    states: {
      delegating: { invoke: { src: "errand", onDone: "finished" }, on: { AGAIN: "finished", QUIT: "finished" } },
      finished: { type: "final" },
    },
  });

/** Enters a paying state and leaves it in the same step. */
export const hasty = setup({ actors: { pay: unprovided } }).createMachine({
  id: "hasty",
  initial: "paying",
  states: { paying: { invoke: { src: "pay", input: 1 }, after: { 5: "idle" }, always: "idle" }, idle: {} },
});

/** Its outer state's timer is the later one. */
export const patient = setup({}).createMachine({
  id: "patient",
  initial: "outer",
  states: {
    outer: { after: { 1000: "late" }, initial: "inner", states: { inner: { after: { 10: "#patient.early" } } } },
    early: {},
    late: {},
  },
});

/** Pays in its first state. */
export const prompt = setup({ actors: { pay: unprovided } }).createMachine({
  id: "prompt",
  initial: "paying",
  states: { paying: { invoke: { src: "pay", onError: "unsure" } }, unsure: {} },
});
