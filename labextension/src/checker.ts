/** The server's latest report on a pipeline that keeps changing. */
import { Signal } from '@lumino/signaling';

import { ask, Report } from './server';

const TYPING_PAUSE_MS = 30;

export class Checker {
  readonly changed = new Signal<this, void>(this);
  result: Report | Error | null = null;

  private latest = 0;

  constructor(private readonly read: () => { path: string; pipeline: unknown }) {}

  readonly refresh = (): void => {
    const ticket = ++this.latest;
    window.setTimeout(() => void this.check(ticket), TYPING_PAUSE_MS);
  };

  private async check(ticket: number): Promise<void> {
    if (ticket !== this.latest) {
      return;
    }
    let request;
    try {
      request = this.read();
    } catch {
      return; // still empty, closed since, or not JSON, which Elyra reports
    }
    const result = await ask<Report>('POST', 'check', request);
    // A reply to an older state must not replace that to a newer one.
    if (ticket === this.latest) {
      this.result = result;
      this.changed.emit();
    }
  }
}
