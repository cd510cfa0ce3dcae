/** What a pipeline's steps used on the cluster. Fetched apart from the checks, as S3 can be slow. */
import { Debouncer, Poll } from '@lumino/polling';
import { Signal } from '@lumino/signaling';

import { Checker, Question } from './checker';
import { ask, Step, StepUsage, Usage } from './server';

const REFRESH_MS = 30_000;
const AFTER_EDIT_MS = 1500;

export class LastRuns {
  readonly changed = new Signal<this, void>(this);
  usage: Usage | Error | null = null;
  isFetching = false;
  /** The runtime configuration that the user picked or last ran on. */
  runtime: string | null = null;
  /** Runs while the overview is open. */
  readonly poll = new Poll({
    auto: false,
    factory: () => this.refresh(),
    frequency: { interval: REFRESH_MS },
  });

  private latest = 0;
  private askedAt = 0;
  private advisedFor = new Set<string>();
  private readonly afterEdit = new Debouncer(() => this.refresh(), AFTER_EDIT_MS);

  constructor(
    private readonly checker: Checker,
    private readonly read: () => Question,
  ) {
    checker.changed.connect(() => this.onCheck(checker), this);
  }

  of(step: Step): StepUsage | undefined {
    const usage = this.usage instanceof Error ? null : this.usage;
    const found = usage?.steps.find(({ id }) => id === step.id);
    // What to raise depends on what the node had when we asked.
    return found && !this.advisedFor.has(amounts(step)) ? { ...found, apply: {} } : found;
  }

  async refresh(): Promise<void> {
    const steps = this.checker.report?.steps;
    if (!steps) {
      return;
    }
    const ticket = ++this.latest;
    this.askedAt = Date.now();
    const question = { ...this.read(), runtime_config: this.runtime };
    this.isFetching = true;
    this.changed.emit();
    const usage = await ask<Usage>('POST', 'usage', question);
    if (ticket === this.latest) {
      this.usage = usage;
      this.advisedFor = new Set(steps.map(amounts));
      this.isFetching = false;
      this.changed.emit();
    }
  }

  dispose(): void {
    this.poll.dispose();
    this.afterEdit.dispose();
    Signal.clearData(this);
  }

  private onCheck({ report }: Checker): void {
    const isOutdated = (step: Step): boolean =>
      !!this.of(step)?.runs.length && !this.advisedFor.has(amounts(step));
    const isShown = !['constructed', 'stopped'].includes(this.poll.state.phase);
    if (Date.now() - this.askedAt > REFRESH_MS) {
      void this.refresh();
    } else if (isShown && report?.steps.some(isOutdated)) {
      this.afterEdit.invoke().catch(() => undefined); // rejects if disposed meanwhile
    }
  }
}

function amounts({ id, outcome, request, limit }: Step): string {
  return JSON.stringify([id, outcome, request, limit]);
}
