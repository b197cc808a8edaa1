import { createBrowserReceiver } from "@statelyai/inspect";

// Stately's hosted page gets its events from this receiver, which makes the handshake and drops what it does not know.
createBrowserReceiver().subscribe(({ id, type }) => {
  document.body.append(Object.assign(document.createElement("p"), { textContent: `${id} ${type}` }));
});
