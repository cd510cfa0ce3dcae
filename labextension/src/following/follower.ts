/** Which of a pipeline's runs are under way, and so how often to ask about them. */
import type { OwnRun } from '../replies';

const SOONEST_MS = 5_000;
const LATEST_MS = 60_000;
// News of a run comes at most this share of its age late.
const SHARE_OF_AGE = 0.1;
// How long to look for a run that was submitted and has left no trace.
const PATIENCE_MS = 30 * 60_000;

interface Submit {
  /** Airflow gives none. */
  runId: string | null;
  time: number;
}

export class Follower {
  /** By id, when each run that is under way was submitted here or first seen. */
  private underWay = new Map<string, number>();
  /** Submits whose runs the server has not listed yet. */
  private awaited: Submit[] = [];
  private readonly seen = new Set<string>();
  private readonly followed = new Set<string>();

  constructor(private readonly now: () => number = Date.now) {}

  /** Milliseconds until it is worth asking again, or null if no run is under way. */
  get delay(): number | null {
    const starts = [...this.underWay.values(), ...this.awaited.map(({ time }) => time)];
    if (starts.length === 0) {
      return null;
    }
    const youngestAge = this.now() - Math.max(...starts);
    return Math.min(LATEST_MS, Math.max(SOONEST_MS, youngestAge * SHARE_OF_AGE));
  }

  /** Whether a run was submitted here, or seen while it was under way. */
  hasFollowed(runId: string): boolean {
    return this.followed.has(runId);
  }

  submitted(runId: string | null): void {
    this.awaited.push({ runId, time: this.now() });
  }

  /** Take in the server's list of the file's own runs. */
  update(runs: OwnRun[]): void {
    const underWay = new Map<string, number>();
    for (const { id, is_under_way } of runs) {
      const submit = this.submitOf(id);
      this.awaited = this.awaited.filter((each) => each !== submit);
      this.seen.add(id);
      if (submit || is_under_way) {
        this.followed.add(id);
      }
      if (is_under_way) {
        underWay.set(id, this.underWay.get(id) ?? submit?.time ?? this.now());
      }
    }
    this.underWay = underWay;
    this.awaited = this.awaited.filter(({ time }) => this.now() - time < PATIENCE_MS);
  }

  private submitOf(runId: string): Submit | undefined {
    const named = this.awaited.find((each) => each.runId === runId);
    if (named || this.seen.has(runId)) {
      return named;
    }
    return this.awaited.find((each) => each.runId === null);
  }
}
