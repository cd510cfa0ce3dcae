/** What a pipeline's steps used on the cluster. Fetched apart from the checks, as S3 can be slow. */
import { PageConfig } from '@jupyterlab/coreutils';
import { Signal } from '@lumino/signaling';

import { Checker, Question } from './checker';
import { FollowedRun } from './following';
import { shortageOf } from './needs';
import { ask, Step, StepUsage, Usage } from './server';

const FRESH_MS = 30_000;
const AFTER_EDIT_MS = 700;

export class LastRuns {
  readonly changed = new Signal<this, void>(this);
  /** Emits the steps of the followed run that ran out or hung, whenever there are more. */
  readonly ranOut = new Signal<this, StepUsage[]>(this);
  /** The last reply that came, and why the latest request got none, if it failed. */
  usage: Usage | null = null;
  error: Error | null = null;
  isFetching = false;
  followed: FollowedRun | null = null;

  private latest = 0;
  private askedAt = 0;
  private advisedFor = new Set<string>();
  private timer = 0;

  constructor(
    private readonly checker: Checker,
    private readonly read: () => Question,
    private readonly path: () => string,
  ) {
    checker.changed.connect(() => this.onCheck(), this);
    document.addEventListener('visibilitychange', this.onVisible);
  }

  /** The runtime configuration that the user picked or last ran on. The browser keeps it. */
  get runtime(): string | null {
    return localStorage.getItem(this.storageKey) || null;
  }

  pick(runtime: string | null): void {
    localStorage.setItem(this.storageKey, runtime ?? '');
    if (runtime !== this.usage?.runtime_config) {
      this.followed = null;
      this.usage &&= { ...this.usage, problem: null, notes: [], steps: [] };
    }
    void this.refresh();
  }

  /** Keep asking about a run that was just submitted, until it ends. */
  follow(id: string | null): void {
    this.followed = new FollowedRun(id);
    void this.refresh();
  }

  of(step: Step): StepUsage | undefined {
    const found = this.usage?.steps.find(({ id }) => id === step.id);
    if (!found) {
      return undefined;
    }
    // Advice holds for what the node had when we asked.
    const lines = found.lines.filter((line) => !found.advice_lines.includes(line));
    const outdated = this.isOutdated(step) && { apply: {}, fit: {}, needs_cure: false, lines };
    return {
      ...found,
      ...outdated,
      ...(this.isAwaited(step) && { needs_cure: false, state: null }),
    };
  }

  /** Whether a run is under way that has not come to this step yet. */
  isAwaited(step: Step): boolean {
    return !!this.followed && !this.followed.reached.some(({ id }) => id === step.id);
  }

  async refresh(): Promise<void> {
    const steps = this.checker.report?.steps;
    if (!steps) {
      return;
    }
    const ticket = ++this.latest;
    const runtime = this.runtime;
    const question = { ...this.read(), runtime_config: runtime, run: this.followed?.id };
    clearTimeout(this.timer);
    this.askedAt = Date.now();
    this.isFetching = true;
    this.changed.emit();
    const reply = await ask<Usage>('POST', 'usage', question);
    if (ticket !== this.latest) {
      return;
    }
    this.isFetching = false;
    this.error = reply instanceof Error ? reply : null;
    if (!(reply instanceof Error)) {
      if (runtime && reply.runtime_configs.every(({ name }) => name !== runtime)) {
        return this.pick(null); // it was deleted
      }
      this.usage = reply;
      this.advisedFor = new Set(steps.map(amounts));
      this.track(reply);
    }
    this.followed = this.followed?.isOver ? null : this.followed;
    this.changed.emit();
    this.schedule();
  }

  dispose(): void {
    this.latest++;
    clearTimeout(this.timer);
    document.removeEventListener('visibilitychange', this.onVisible);
    Signal.clearData(this);
  }

  private get storageKey(): string {
    return `elyra-shm:runtime:${PageConfig.getBaseUrl()}${this.path()}`;
  }

  private track(usage: Usage): void {
    if (usage.run?.under_way) {
      this.followed ??= new FollowedRun(usage.run.id); // started before a reload, say
    }
    if (this.followed && usage.steps.length) {
      this.followed.update(usage);
      const short = this.followed.reached.filter(shortageOf);
      if (short.length > this.followed.announced) {
        this.followed.announced = short.length;
        this.ranOut.emit(short);
      }
    }
  }

  private isOutdated(step: Step): boolean {
    return !this.advisedFor.has(amounts(step));
  }

  /** Ask again soon if advice is out of date, later if a run is under way, and else not at all. */
  private schedule(): void {
    const steps = this.checker.report?.steps ?? [];
    const isEdited = steps.some((step) => this.of(step)?.runs.length && this.isOutdated(step));
    const delay = isEdited && !this.error ? AFTER_EDIT_MS : this.followed?.delay;
    clearTimeout(this.timer);
    if (delay) {
      const refresh = (): void => void (document.hidden || this.refresh());
      this.timer = window.setTimeout(
        refresh,
        Math.max(AFTER_EDIT_MS, this.askedAt + delay - Date.now()),
      );
    }
  }

  private onCheck(): void {
    if (this.isFetching) {
      return;
    }
    // A check follows what the user does here, so an idle editor asks nothing.
    if (Date.now() - this.askedAt > FRESH_MS && !document.hidden) {
      void this.refresh();
    } else {
      this.schedule();
    }
  }

  private readonly onVisible = (): void => {
    if (!this.isFetching) {
      this.schedule();
    }
  };
}

function amounts({ id, path, outcome, note, request, limit }: Step): string {
  return JSON.stringify([id, path, outcome, note, request, limit]);
}
