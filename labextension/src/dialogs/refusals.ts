/** Brings our reasons for a refusal into sight. Elyra folds them away, as JSON. */

const ERROR = 1; // Elyra's number for that severity
const MOST_REASONS = 5;

/** An issue of Elyra's validation. Ours have `data.line`: see elyra_shm/host/validation.py. */
export interface Issue {
  severity: number;
  message: string;
  data?: { line?: string } | null;
}

export function reword(issue: Issue): Issue {
  return { ...issue, message: issue.data?.line ?? issue.message };
}

export function reasonsOf(issues: Issue[]): string[] {
  const errors = issues.filter(({ severity }) => severity === ERROR);
  const lines = errors.flatMap(({ data }) => data?.line ?? []);
  if (lines.length <= MOST_REASONS) {
    return lines;
  }
  return [...lines.slice(0, MOST_REASONS), `And ${lines.length - MOST_REASONS} more.`];
}
