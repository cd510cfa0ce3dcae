/** The live note under a shared memory input. */
import { UUID } from '@lumino/coreutils';

import { sorted, suggestsMeasuring, wording } from './findings';
import { Step } from './server';

interface Content {
  step: Step | undefined;
  error: Error | null;
  lastRun?: string | null;
  /** Absent where nothing can be measured. */
  measure?: () => void;
}

/** Show the note after `input`, adding it if need be. Changes nothing if nothing is new. */
export function showNote(input: HTMLInputElement, content: Content): void {
  const holder = input.parentElement!;
  const note = holder.querySelector('.elyra-shm-note') ?? holder.appendChild(createNote());
  const lines = linesOf(content);
  input.setAttribute('aria-describedby', note.id);
  input.setAttribute('aria-invalid', String(lines.some((p) => p.matches('.elyra-shm-error'))));
  const shown = [...note.children];
  if (shown.length !== lines.length || shown.some((p, i) => !p.isEqualNode(lines[i]!))) {
    note.replaceChildren(...lines);
  }
}

function linesOf({ step, error, lastRun, measure }: Content): HTMLElement[] {
  if (error) {
    return [line('warning', `The size could not be checked. ${error.message}`)];
  }
  const findings = sorted(step?.findings ?? []).map((finding) => {
    const paragraph = line(finding.severity, wording(finding, !!measure));
    if (measure && suggestsMeasuring(finding)) {
      const button = { type: 'button', className: 'elyra-shm-button', textContent: 'Measure' };
      paragraph.append(
        Object.assign(document.createElement('button'), button, { onclick: measure }),
      );
    }
    return paragraph;
  });
  const facts = [step?.note, lastRun].flatMap((text) => (text ? [line('quiet', text)] : []));
  return [...facts, ...findings];
}

function line(kind: string, textContent: string): HTMLElement {
  const className = `elyra-shm-${kind}`;
  return Object.assign(document.createElement('p'), { className, textContent });
}

function createNote(): HTMLElement {
  const note = document.createElement('div');
  note.className = 'elyra-shm-note';
  note.id = `elyra-shm-note-${UUID.uuid4()}`;
  note.setAttribute('role', 'status');
  return note;
}
