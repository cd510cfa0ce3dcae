/** The live note under a shared memory input. */
import { UUID } from '@lumino/coreutils';

import { element, fill } from '../elements';
import type { Field, Line } from '../replies';

interface Content {
  field: Field | undefined;
  /** Why the latest check failed. */
  error: Error | null;
  buttons?: HTMLButtonElement[];
}

/** Show the note after `input`, adding it if need be. Changes nothing if nothing is new. */
export function showNote(input: HTMLInputElement, content: Content): void {
  const holder = input.parentElement!;
  const note = holder.querySelector('.elyra-shm-note') ?? holder.appendChild(createNote());
  const isInvalid = !content.error && !!content.field?.error;
  input.setAttribute('aria-describedby', note.id);
  input.setAttribute('aria-invalid', String(isInvalid));
  fill(note, partsOf(content));
}

function partsOf({ field, error, buttons }: Content): HTMLElement[] {
  if (error) {
    const text = `The size could not be checked. ${error.message}`;
    return [paragraph({ tone: 'warning', text })];
  }
  if (!field) {
    return [];
  }
  const parts = [...field.note, ...field.findings].map(paragraph);
  if (buttons?.length) {
    parts.push(element('footer', {}, ...buttons));
  }
  return parts;
}

function paragraph({ tone, text }: Line): HTMLElement {
  return element('p', { className: `elyra-shm-${tone}` }, text);
}

function createNote(): HTMLElement {
  const id = `elyra-shm-note-${UUID.uuid4()}`;
  return element('div', { id, className: 'elyra-shm-note', role: 'status' });
}
