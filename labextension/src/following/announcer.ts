/** Tells each failure once, with one notification for a run, for as long as it is true. */
import type { Alert } from '../replies';

const TOLD_KEY = 'elyra-shm:told';
// The list is kept for all pipelines together, and the oldest entries give way.
const MOST_REMEMBERED = 5000;

/** Where notifications show. */
export interface Screen {
  /** Returns the notification's id. */
  show(alert: Alert): string;
  /** Does nothing if the user has closed it. */
  update(id: string, alert: Alert): void;
  dismiss(id: string): void;
}

interface Shown {
  id: string;
  alert: Alert;
}

export class Announcer {
  /** By the run's id. */
  private readonly shown = new Map<string, Shown>();

  constructor(
    private readonly screen: Screen,
    private readonly storage: Pick<Storage, 'getItem' | 'setItem'>,
    private readonly hasFollowed: (runId: string) => boolean,
  ) {}

  /** Take in all the alerts that hold now. */
  update(alerts: Alert[]): void {
    for (const [runId, shown] of this.shown) {
      const current = alerts.find(({ run }) => run === runId);
      this.revise(shown, current);
    }
    for (const alert of alerts) {
      // What failed unseen, and has been changed since, is no news.
      const isNews = !alert.is_outdated || this.hasFollowed(alert.run);
      if (isNews && this.remember(alert.failures)) {
        this.dismiss(alert.run);
        this.shown.set(alert.run, { id: this.screen.show(alert), alert });
      }
    }
  }

  dismissAll(): void {
    for (const runId of this.shown.keys()) {
      this.dismiss(runId);
    }
  }

  private revise(shown: Shown, current: Alert | undefined): void {
    const wasJustChanged = current?.is_outdated && !shown.alert.is_outdated;
    if (!current || wasJustChanged) {
      this.dismiss(shown.alert.run);
    } else if (JSON.stringify(current) !== JSON.stringify(shown.alert)) {
      shown.alert = current;
      this.screen.update(shown.id, current);
    }
  }

  private dismiss(runId: string): void {
    const shown = this.shown.get(runId);
    if (shown) {
      this.shown.delete(runId);
      this.screen.dismiss(shown.id);
    }
  }

  /** Store the failures as told. Returns whether any of them was not. */
  private remember(failures: string[]): boolean {
    const told = new Set(this.storage.getItem(TOLD_KEY)?.split('\n'));
    const untold = failures.filter((failure) => !told.has(failure));
    if (untold.length === 0) {
      return false;
    }
    this.storage.setItem(TOLD_KEY, [...told, ...untold].slice(-MOST_REMEMBERED).join('\n'));
    return true;
  }
}
