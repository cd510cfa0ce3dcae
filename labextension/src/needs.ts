/** The steps that will probably fail as they are, why, and what cures them. */
import { Changes, RunState, Step, StepUsage } from './server';
import { described } from './words';

export interface Need {
  step: Step;
  /** The rest of a sentence that starts with the step's name. */
  reason: string;
  cure: Changes;
}

const SHORTAGES: Partial<Record<RunState, string>> = {
  'out-of-shm': 'ran out of shared memory',
  'out-of-ram': 'ran out of RAM',
  hung: 'hung, probably for lack of shared memory',
};

/** How the step's last run lacked shared memory or RAM, if it did. */
export function shortageOf(usage: StepUsage | undefined): string | undefined {
  const shortage = usage?.state ? SHORTAGES[usage.state] : undefined;
  const isGuess = usage?.certain === false && usage.state !== 'hung';
  return shortage && isGuess ? `probably ${shortage}` : shortage;
}

export function needOf(step: Step, usage?: StepUsage): Need | null {
  if (usage?.needs_cure) {
    const reason = `${shortageOf(usage)}${usage.state === 'hung' ? ',' : ''} in its last run`;
    return { step, reason, cure: usage.apply };
  }
  const last = usage?.runs[0];
  const passesAsItIs = last?.outcome === 'ok' && last.is_current && !usage?.apply.size;
  if (!step.suspicion || passesAsItIs) {
    return null;
  }
  const reason = `${step.suspicion.activity}, which usually crashes or hangs without more shared memory`;
  return { step, reason, cure: { size: 'auto' } };
}

/** The label of one button for all the cures. */
export function cureLabel(needs: Need[]): string {
  const [first = '', ...others] = new Set(needs.map(({ cure }) => described(cure)));
  const [size] = needs.flatMap(({ cure }) => cure.size ?? []);
  if (others.length) {
    return size ? `Set ${size}, and raise RAM` : 'Raise RAM';
  }
  return size ? `Set shared memory to ${first}` : `Set ${first}`;
}
