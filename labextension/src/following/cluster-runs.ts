/** Has the server read a pipeline's runs from the cluster, and again while one is under way. */
import { PageConfig } from '@jupyterlab/coreutils';
import { Signal } from '@lumino/signaling';

import { LatestReply } from '../latest-reply';
import type { Runs } from '../replies';
import type { Question } from '../server';
import { Follower } from './follower';

const FRESH_MS = 30_000;

export class ClusterRuns {
  /** Emits when a reading begins. */
  readonly asked = new Signal<this, void>(this);
  readonly reading: LatestReply<Runs>;

  private follower = new Follower();
  private askedAt = 0;

  constructor(
    question: () => Question,
    private readonly path: () => string,
  ) {
    this.reading = new LatestReply('runs', question);
    this.reading.changed.connect(() => this.onReply());
    document.addEventListener('visibilitychange', this.onReturn);
  }

  /** The runtime configuration that the user picked or last ran on. The browser keeps it. */
  get runtime(): string | null {
    return localStorage.getItem(storageKey(this.path())) || null;
  }

  get isUnderWay(): boolean {
    return this.follower.delay !== null;
  }

  hasFollowed(runId: string): boolean {
    return this.follower.hasFollowed(runId);
  }

  pick(runtime: string | null): void {
    if (runtime !== this.reading.reply?.runtime) {
      this.follower = new Follower();
    }
    localStorage.setItem(storageKey(this.path()), runtime ?? '');
    this.refresh();
  }

  /** Keep asking about a run that was just submitted, until it ends. */
  follow(runId: string | null): void {
    this.follower.submitted(runId);
    this.refresh();
  }

  refresh(): void {
    this.askedAt = Date.now();
    this.reading.refresh();
    this.asked.emit();
  }

  /** Call when the user comes back to the pipeline: a run may have been started elsewhere. */
  readonly onReturn = (): void => {
    const isStale = this.isUnderWay || Date.now() - this.askedAt > FRESH_MS;
    if (isStale && !document.hidden && !this.reading.isRefreshing) {
      this.refresh();
    }
  };

  onRenamed(oldPath: string): void {
    const runtime = localStorage.getItem(storageKey(oldPath));
    localStorage.removeItem(storageKey(oldPath));
    localStorage.setItem(storageKey(this.path()), runtime ?? '');
  }

  dispose(): void {
    this.reading.dispose();
    document.removeEventListener('visibilitychange', this.onReturn);
    Signal.clearData(this);
  }

  private onReply(): void {
    const { reply, error } = this.reading;
    if (reply && !error) {
      const picked = this.runtime;
      const wasDeleted = picked && reply.runtimes.every(({ name }) => name !== picked);
      if (wasDeleted) {
        this.pick(null);
        return;
      }
      this.follower.update(reply.own);
    }
    this.reading.repeatEvery(this.follower.delay);
  }
}

function storageKey(path: string): string {
  return `elyra-shm:runtime:${PageConfig.getBaseUrl()}${path}`;
}
