/** The notification that a step of the followed run has run out or hung. */
import { Notification } from '@jupyterlab/apputils';
import { PathExt } from '@jupyterlab/coreutils';

import { cureLabel, shortageOf } from './needs';
import { OpenPipeline } from './open-pipeline';
import { StepUsage } from './server';
import { listed } from './words';

const LONGEST_MESSAGE = 140; // JupyterLab cuts off the rest
const LONGEST_NAME = 36;
const CONFIRMATION_MS = 6000;

/** Keep at most one notification for the pipeline, for as long as it is true. */
export function announceShortages(pipeline: OpenPipeline, showOverview: () => void): void {
  let shown: { id: string; isStale: () => boolean } | undefined;
  const dismiss = (): void => {
    if (shown) {
      Notification.dismiss(shown.id);
      shown = undefined;
    }
  };
  pipeline.lastRuns.ranOut.connect((_, short) => {
    dismiss();
    const id = Notification.error(message(pipeline, short), {
      autoClose: false,
      actions: [...cureAction(pipeline, short), { label: 'Details', callback: showOverview }],
    });
    shown = { id, isStale: () => short.every((usage) => hasPassed(pipeline, usage)) };
  });
  pipeline.changed.connect(() => shown?.isStale() && dismiss());
  pipeline.attended.connect(dismiss); // it would cover them, and they have the same button
  pipeline.context.disposed.connect(dismiss);
}

/** Whether the step has been deleted, changed or run again since. */
function hasPassed(pipeline: OpenPipeline, then: StepUsage): boolean {
  const step = pipeline.steps.find(({ id }) => id === then.id);
  const now = step && pipeline.lastRuns.of(step);
  return !step || (!!now && (!shortageOf(now) || (then.needs_cure && !now.needs_cure)));
}

function cureAction(pipeline: OpenPipeline, short: StepUsage[]): Notification.IAction[] {
  const needs = pipeline.needs.filter(({ step }) => short.some(({ id }) => id === step.id));
  const callback = (): void => {
    pipeline.cure(needs);
    const text = `${fileName(pipeline)} is changed. Save it and run again.`;
    Notification.success(text, { autoClose: CONFIRMATION_MS });
  };
  return needs.length ? [{ label: cureLabel(needs), displayType: 'accent', callback }] : [];
}

/** Name as many of the steps as fit, and count the others. */
function message(pipeline: OpenPipeline, short: StepUsage[]): string {
  const causes = [...new Set(short.map(shortageOf))];
  const naming = (most: number): string[] =>
    causes.map((cause) => {
      const steps = short.filter((step) => shortageOf(step) === cause);
      return `${listed(
        steps.map(({ name }) => shortened(name)),
        most,
      )} ${cause}`;
    });
  const counted = [`${short.length} steps lacked shared memory or RAM`];
  const choices = [...short.map((_, index) => naming(short.length - index)), counted];
  const texts = choices.map((clauses) => `${fileName(pipeline)}: ${clauses.join('; ')}.`);
  return texts.find((text) => text.length <= LONGEST_MESSAGE)!;
}

function fileName({ context }: OpenPipeline): string {
  return shortened(PathExt.basename(context.localPath));
}

function shortened(name: string): string {
  return name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME - 1)}…` : name;
}
