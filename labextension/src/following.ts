/** A run that is under way, and how far it has come. */
import { RunState, StepUsage, Usage } from './server';

const [SOONEST_MS, LATEST_MS] = [5_000, 60_000];
const PATIENCE_MS = 30 * 60_000;
const NOT_REACHED: (RunState | null)[] = [null, 'pending', 'not-started'];

export class FollowedRun {
  /** The steps that this run has started. What is known of the others is of an earlier run. */
  reached: StepUsage[] = [];
  /** How many of them we have told the user about. */
  announced = 0;

  private readonly since = Date.now();
  private lastSign = Date.now();
  private earlierReports: Set<string> | undefined;
  private hasEnded = false;

  /** Only Kubeflow Pipelines gives an id. */
  constructor(readonly id: string | null) {}

  get isOver(): boolean {
    return this.hasEnded || Date.now() - this.lastSign > PATIENCE_MS;
  }

  /** How long to wait before asking again: the older the run, the longer. */
  get delay(): number {
    return Math.min(LATEST_MS, Math.max(SOONEST_MS, (Date.now() - this.since) / 10));
  }

  update({ run, steps }: Usage): void {
    const earlier = (this.earlierReports ??= new Set(steps.map(lastReport)));
    // With no backend to ask, a step has started if it has a report that it did not have at first.
    this.reached = steps.filter((step) =>
      run ? !NOT_REACHED.includes(step.state) : !earlier.has(lastReport(step)),
    );
    const states = this.reached.map(({ state }) => state);
    const isAlive = run ? run.under_way : states.includes('running') || states.includes('hung');
    const isStopped = states.length === steps.length || states.some((state) => state !== 'ok');
    this.hasEnded = !isAlive && (!!run || isStopped);
    this.lastSign = isAlive ? Date.now() : this.lastSign;
  }
}

function lastReport({ id, runs: [last] }: StepUsage): string {
  return JSON.stringify([id, last?.started, last?.outcome]);
}
