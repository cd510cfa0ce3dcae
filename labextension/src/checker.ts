/** The server's latest report on a pipeline that keeps changing. */
import { Signal } from '@lumino/signaling';

import { PipelineDocument } from './pipeline';
import { ask, Report } from './server';

export interface Question {
  path: string;
  pipeline: PipelineDocument;
  /** Absent for the runtime that the pipeline is made for. */
  runtime?: 'local';
}

export class Checker {
  readonly changed = new Signal<this, void>(this);
  /** The last report that came, and why the latest check gave none, if it failed. */
  report: Report | null = null;
  error: Error | null = null;

  private latest = 0;

  constructor(private readonly read: () => Question) {}

  /** Ask at once, so that the server works while Elyra redraws its canvas. */
  readonly refresh = async (): Promise<void> => {
    const ticket = ++this.latest;
    let question;
    try {
      question = this.read();
    } catch {
      return; // still empty, closed since, or not JSON, which Elyra reports
    }
    const reply = await ask<Report>('POST', 'check', question);
    // A reply to an older state must not replace that to a newer one.
    if (ticket === this.latest) {
      [this.report, this.error] = reply instanceof Error ? [this.report, reply] : [reply, null];
      this.changed.emit();
    }
  };
}
