import { el, fill, notice } from "./dom.ts";
import { listAddress, showList } from "./list.ts";
import { OperationScreen } from "./operation.ts";
import { showStately } from "./stately.ts";

const main = document.querySelector("main") ?? document.body;
let screen = new AbortController();
let operation: OperationScreen | null = null;

/** `#/?<search>`, `#/<operation>`, `#/<operation>/<step>`, `#/<operation>/live`, `#/stately` or `#/stately/<operation>`. */
function route(): void {
  const [path = "", query] = location.hash.split("?");
  const [, first = "", second] = path.split("/").map(encodeURIComponent);
  const position = second === "live" ? second : Math.max(0, Math.floor(Number(second))) || null;
  if (operation?.id === first) {
    operation.go(position);
    return;
  }
  screen.abort();
  const { signal } = (screen = new AbortController());
  document.title = "STP inspector";
  fill(main, el("p", { class: "notice muted" }, "Loading…"));
  operation = first === "" || first === "stately" ? null : new OperationScreen(main, first, position, signal);
  const shown =
    operation?.run() ??
    (first === "" ? showList(main, new URLSearchParams(query), signal) : showStately(main, second, signal));
  shown.catch((error: unknown) => {
    if (signal.aborted) return;
    operation = null;
    const why = error instanceof Error ? error.message : String(error);
    fill(main, notice("This cannot be shown", el("p", {}, why), el("a", { href: listAddress() }, "All operations")));
  });
}

addEventListener("hashchange", route);
route();
