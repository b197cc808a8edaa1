import { foldPolls } from "../../../recording/fold.ts";
import type { ReportView, TimelineView } from "../views.ts";
import { accountOf } from "./account.ts";
import { ask, poll, showSource, type Pace } from "./client.ts";
import { badgeOf, el, fill, isUnfinished, numeral, patch } from "./dom.ts";
import { listAddress } from "./list.ts";
import { Stepper, type Position, type Story } from "./stepper.ts";

/** One operation: its report, or with a position its steps. */
export class OperationScreen {
  private readonly header = el("header");
  private readonly account = el("div", {
    class: "sheet account stack",
    tabindex: "0",
    role: "region",
    "aria-label": "Report",
  });
  private report: ReportView | null = null;
  private story: Story | null = null;
  private stepper: Stepper | null = null;

  constructor(
    private readonly main: Element,
    readonly id: string,
    private position: Position | null,
    private readonly signal: AbortSignal,
  ) {}

  run(): Promise<void> {
    return poll(this.signal, () => this.refresh());
  }

  go(position: Position | null): void {
    this.position = position;
    this.draw(true);
  }

  private async refresh(): Promise<Pace> {
    const { id, signal } = this;
    const report = (this.report = await ask<ReportView>(`reports/${id}`, signal));
    // The report is shown before a long recording has been replayed.
    if (!this.story) this.draw(false);
    if (report.unrecorded !== null) return "later";
    const lines = this.story?.lines ?? [];
    const timeline = await ask<TimelineView>(`operations/${id}?after=${lines.length}`, signal);
    lines.push(...timeline.lines);
    const folds = this.story && timeline.lines.length === 0 ? this.story.folds : foldPolls(lines);
    this.story = { ...timeline, lines, folds };
    this.draw(false);
    if (report.incomplete || lines.length < timeline.total) return "more";
    return report.file === null && isUnfinished(report.row) ? "soon" : "later";
  }

  private draw(hasMoved: boolean): void {
    const { main, report, story, position } = this;
    if (!report) return;
    const canFollow = report.file === null && isUnfinished(report.row);
    const showsSteps = position !== null && report.unrecorded === null;
    if (showsSteps && !story) return;
    showSource(report);
    const stepper = showsSteps && story ? (this.stepper ??= new Stepper(this.id, story, this.signal)) : null;
    const body = stepper?.element ?? this.account;
    const isNew = !body.isConnected;
    if (!this.header.isConnected) fill(main, this.header, body);
    else if (isNew) this.header.nextElementSibling?.replaceWith(body);
    if (stepper && position !== null && (hasMoved || isNew)) stepper.go(position);
    if (stepper && story) stepper.take(story, canFollow);
    else patch(this.account, ...accountOf(report, story?.folds ?? []));
    this.drawHeader(report, showsSteps, this.stepper?.position ?? (canFollow ? "live" : 1));
  }

  private drawHeader({ row, stately, unrecorded }: ReportView, showsSteps: boolean, position: Position): void {
    const { divergence = null, total = 0 } = this.story ?? {};
    const view = (text: string, href: string, isCurrent: boolean): HTMLElement =>
      el("a", { href, ...(isCurrent && { "aria-current": "page" }) }, text);
    document.title = `${row.summary} · STP inspector`;
    patch(
      this.header,
      el(
        "div",
        { class: "bar title" },
        el("a", { href: listAddress() }, "‹ Operations"),
        el("h1", { title: row.summary }, row.summary),
        badgeOf(row),
        el(
          "nav",
          { class: "views", "aria-label": "Views" },
          view("Report", `#/${row.id}`, !showsSteps),
          unrecorded === null &&
            view(`Timeline${total > 0 ? ` (${numeral(total)})` : ""}`, `#/${row.id}/${position}`, showsSteps),
          stately !== null && unrecorded === null && view("Open in Stately", `#/stately/${row.id}`, false),
        ),
      ),
      divergence &&
        el(
          "p",
          { class: "banner" },
          el("a", { href: `#/${row.id}/${divergence.step}` }, `Replay stops at step ${numeral(divergence.step)}.`),
          ` ${divergence.message}`,
        ),
    );
  }
}
