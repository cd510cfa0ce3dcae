/** The warnings of an export or a run that went ahead. Elyra shows none. */
import { whenDialogOpens } from '../elyra-dom';
import type { PipelineDocument } from '../pipeline';
import type { NamedLine, Report } from '../replies';
import { ask } from '../server';
import { addSection, namedLine } from './section';

// A JSON list of what only the export itself can know.
const HEADER = 'Elyra-Shm-Warnings';

/** Add the warnings to the dialog in which Elyra is about to report its success. */
export function showWarnings(pipeline: PipelineDocument, response: Response): void {
  const checked = ask<Report>('POST', 'check', { path: '', pipeline });
  const ofTheExport = JSON.parse(response.headers.get(HEADER) ?? '[]') as string[];
  const stop = whenDialogOpens(async (dialog) => {
    stop();
    const warnings = [...warningsOf(await checked), ...ofTheExport.map(unnamed)];
    if (warnings.length > 0) {
      const section = addSection(dialog);
      section.dataset.severity = 'warning';
      section.append(...warnings.map(namedLine));
    }
  });
}

function warningsOf(report: Report | Error): NamedLine[] {
  if (report instanceof Error) {
    return [unnamed(`Shared memory could not be checked for warnings. ${report.message}`)];
  }
  return report.warnings;
}

function unnamed(text: string): NamedLine {
  return { name: '', text };
}
