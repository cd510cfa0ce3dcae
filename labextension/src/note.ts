/** The live note under a shared memory input. */
import { UUID } from '@lumino/coreutils';

import { element, fill } from './elements';
import { sorted, wording } from './findings';
import { Step } from './server';

interface Content {
  step: Step | undefined;
  error: Error | null;
  /** Lines on the last run. */
  facts?: string[];
  actions?: HTMLButtonElement[];
}

/** Show the note after `input`, adding it if need be. Changes nothing if nothing is new. */
export function showNote(input: HTMLInputElement, content: Content): void {
  const holder = input.parentElement!;
  const note = holder.querySelector('.elyra-shm-note') ?? holder.appendChild(createNote());
  const lines = linesOf(content);
  input.setAttribute('aria-describedby', note.id);
  input.setAttribute('aria-invalid', String(lines.some((p) => p.matches('.elyra-shm-error'))));
  fill(note, lines);
}

function linesOf({ step, error, facts = [], actions }: Content): HTMLElement[] {
  if (error) {
    return [line('warning', `The size could not be checked. ${error.message}`)];
  }
  if (!step) {
    return [];
  }
  return [
    ...[step.note, ...facts].filter(Boolean).map((text) => line('quiet', text)),
    ...sorted(step.findings).map((finding) => line(finding.severity, wording(finding, step))),
    ...(actions?.length ? [element('footer', {}, ...actions)] : []),
  ];
}

function line(kind: string, text: string): HTMLElement {
  return element('p', { className: `elyra-shm-${kind}` }, text);
}

function createNote(): HTMLElement {
  const id = `elyra-shm-note-${UUID.uuid4()}`;
  return element('div', { id, className: 'elyra-shm-note', role: 'status' });
}
