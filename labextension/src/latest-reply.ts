/** The server's latest reply to a question that keeps changing. */
import { Poll } from '@lumino/polling';
import { Signal } from '@lumino/signaling';

import { ask, Question } from './server';

export class LatestReply<T> {
  /** Emits when a reply has come, or a request has failed. */
  readonly changed = new Signal<this, void>(this);
  /** The last reply that came, and why the latest request got none, if it failed. */
  reply: T | null = null;
  error: Error | null = null;

  private readonly poll: Poll<T | Error>;

  /** `question` throws while there is nothing to ask, as when a file is not JSON. */
  constructor(route: string, question: () => Question, isWatched: () => boolean = () => true) {
    this.poll = new Poll({
      auto: false,
      factory: async () => ask<T>('POST', route, question()),
      frequency: { backoff: false, interval: Poll.NEVER, max: Poll.NEVER },
      standby: () => !this.isRefreshing && (document.hidden || !isWatched()),
    });
    this.poll.ticked.connect((_, { phase, payload }) => {
      if (phase === 'resolved' || phase === 'reconnected') {
        this.receive(payload as T | Error);
      }
    });
  }

  get isRefreshing(): boolean {
    return this.poll.state.phase === 'refreshed';
  }

  /** Ask now. The reply to any earlier request is dropped, which Poll's own refresh would keep. */
  refresh(): void {
    void this.poll.schedule({ interval: Poll.IMMEDIATE, phase: 'refreshed' });
  }

  /** Ask again this many milliseconds after each reply, or for null only when refreshed. */
  repeatEvery(milliseconds: number | null): void {
    const interval = milliseconds ?? Poll.NEVER;
    if (interval === this.poll.frequency.interval) {
      return;
    }
    this.poll.frequency = { ...this.poll.frequency, interval };
    if (!this.isRefreshing) {
      void this.poll.schedule();
    }
  }

  dispose(): void {
    this.poll.dispose();
    Signal.clearData(this);
  }

  private receive(reply: T | Error): void {
    if (reply instanceof Error) {
      this.error = reply;
    } else {
      this.reply = reply;
      this.error = null;
    }
    this.changed.emit();
  }
}
