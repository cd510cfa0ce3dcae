/** Findings in the editor's words. */
import { Finding, Severity, Step, StepUsage } from './server';
import { plural } from './words';

export const SEVERITIES: Severity[] = ['error', 'warning', 'hint'];

const TITLES: Record<string, string> = {
  'invalid-size': 'Not a size',
  'mount-conflict': 'A volume is at /dev/shm',
  'above-site-max': "Above the site's maximum",
  'above-memory-limit': 'Reaches the RAM limit',
  'above-memory-request': 'Above the RAM request',
  'below-runtime-default': 'Less than the usual 64 MiB',
  'unit-missing': 'No unit, so it means GB',
  'not-applied': 'May not be applied',
  'likely-needs-shm': 'Probably needs a size',
  'code-not-read': 'Code not read',
  'near-memory-limit': 'Near the RAM limit',
  'no-memory-limit': 'No RAM limit',
  'below-last-run': 'Less than the last run used',
};

/** A few words for a row. */
export function title({ code, severity, message }: Finding): string {
  const isUnused = code === 'mount-conflict' && severity !== 'hint';
  return isUnused ? 'Size unused: volume at /dev/shm' : (TITLES[code] ?? message);
}

/** The message, but for the hint's: that one names a command, where the editor has buttons. */
export function wording({ code, message }: Finding, { suspicion }: Step): string {
  return code === 'likely-needs-shm' && suspicion
    ? `This step uses ${suspicion.uses}, so it probably needs more than 64 MiB.`
    : message;
}

/** The step, with a warning if its size is below what its last run used. */
export function againstLastRun(step: Step, usage: StepUsage | undefined): Step {
  if (!usage?.used || step.bytes === null || step.bytes >= usage.used.bytes) {
    return step;
  }
  const message = `The last run used ${usage.used.text}, which is more than this size.`;
  const finding: Finding = { code: 'below-last-run', severity: 'warning', message };
  return { ...step, findings: [finding, ...step.findings] };
}

/** The gravest first. */
export function sorted(findings: Finding[]): Finding[] {
  return SEVERITIES.flatMap((wanted) => findings.filter(({ severity }) => severity === wanted));
}

/** For each severity that occurs, a text such as "2 warnings". */
export function tally(steps: Step[]): [Severity, string][] {
  const findings = steps.flatMap((step) => step.findings);
  return SEVERITIES.flatMap((severity): [Severity, string][] => {
    const count = findings.filter((each) => each.severity === severity).length;
    return count ? [[severity, plural(count, severity)]] : [];
  });
}
