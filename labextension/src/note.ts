/** The live note under a shared memory input. */
import { Report, Step } from './server';

let count = 0;

/** Show a step's note in `holder`, adding it if need be. Changes nothing if nothing is new. */
export function showNote(
  holder: Element,
  input: HTMLInputElement,
  result: Report | Error | null,
  pick: (report: Report) => Step | undefined,
): void {
  const note = holder.querySelector('.elyra-shm-note') ?? holder.appendChild(createNote());
  const lines = linesOf(result instanceof Error || !result ? result : pick(result));
  input.setAttribute('aria-describedby', note.id);
  input.setAttribute('aria-invalid', String(lines.some(([kind]) => kind === 'error')));
  const paragraphs = lines.map(([kind, text]) => {
    const paragraph = document.createElement('p');
    paragraph.className = `elyra-shm-${kind}`;
    paragraph.textContent = text;
    return paragraph;
  });
  const shown = [...note.children];
  if (shown.length !== lines.length || shown.some((p, i) => !p.isEqualNode(paragraphs[i]!))) {
    note.replaceChildren(...paragraphs);
  }
}

function linesOf(step: Step | Error | null | undefined): [string, string][] {
  if (step instanceof Error) {
    return [['warning', `The size could not be checked. ${step.message}`]];
  }
  const findings = step?.findings.map((f): [string, string] => [f.severity, f.message]) ?? [];
  return step?.note ? [['summary', step.note], ...findings] : findings;
}

function createNote(): HTMLElement {
  const note = document.createElement('div');
  note.className = 'elyra-shm-note';
  note.id = `elyra-shm-note-${++count}`;
  note.setAttribute('role', 'status');
  return note;
}
