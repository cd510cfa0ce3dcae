/** Findings in the editor's words. */
import { Finding, Severity, Step } from './server';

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
};
const MEASURE_COMMAND = '`elyra-shm measure`';

/** A few words for a row or a notification. */
export function title({ code, severity, message }: Finding): string {
  const isUnused = code === 'mount-conflict' && severity !== 'hint';
  return isUnused ? 'Size unused: volume at /dev/shm' : (TITLES[code] ?? message);
}

export function suggestsMeasuring({ message }: Finding): boolean {
  return message.includes(`; ${MEASURE_COMMAND}`);
}

/** The message, which names the Measure button if there is one, and never the command. */
export function wording(finding: Finding, hasButton: boolean): string {
  const { message } = finding;
  if (hasButton || !suggestsMeasuring(finding)) {
    return message.replace(MEASURE_COMMAND, 'Measure');
  }
  return `${message.split(`; ${MEASURE_COMMAND}`)[0]}.`;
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

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
