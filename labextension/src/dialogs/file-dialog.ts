/** Our part of the "Run as Pipeline" dialog: a "Shared memory" input, and the offer to fill it. */
import { PathExt } from '@jupyterlab/coreutils';

import { element } from '../elements';
import { dialogParameters, KEY } from '../elyra-dom';
import { showNote } from '../field/note';
import { LatestReply } from '../latest-reply';
import type { Action, Report } from '../replies';
import type { Question } from '../server';
import { showOffer } from './offer';
import { addSection } from './section';

// Elyra sends inputs that it does not know as NAME=value; elyra_shm/host/validation.py reads it.
export const INPUT_NAME = 'ELYRA_SHM_SIZE';
const NODE_ID = 'file';

export function extendFileDialog(dialog: Element, resources: Element, path: string): void {
  const form = resources.closest('form')!;
  const input = addInput(resources);
  const section = addSection(dialog);
  const check = new LatestReply<Report>('check', () => questionOf(path, form, input.value));

  let acceptedSize: string | undefined;
  const accept = (cure: Action): void => {
    acceptedSize = cure.changes[NODE_ID]?.size ?? '';
    input.value = acceptedSize;
    check.refresh();
  };
  check.changed.connect(({ reply: report, error }) => {
    const offer = report?.offer ?? null;
    const isNewOffer = !!offer && !section.hasChildNodes();
    if (input.value !== acceptedSize) {
      showOffer(section, offer, accept, 'Done, for this run.');
    }
    let field = error ? undefined : report?.rows[0]?.field;
    if (field && offer) {
      field = { ...field, findings: [] }; // the offer says what the hint would
    }
    showNote(input, { field, error });
    input.setCustomValidity(field?.error ?? '');
    // On input, JupyterLab's dialog disables OK if anything in it is invalid.
    form.parentElement?.dispatchEvent(new Event('input', { bubbles: true }));
    if (isNewOffer || document.activeElement === input) {
      input.parentElement?.scrollIntoView({ block: 'nearest' }); // it may be past the lower edge
    }
  });
  form.addEventListener('input', () => check.refresh());
  check.refresh();
}

function addInput(resources: Element): HTMLInputElement {
  const input = element('input', {
    id: 'elyra-shm-size',
    name: INPUT_NAME,
    type: 'text',
    className: 'jp-mod-styled',
    placeholder: 'e.g. 512Mi, 2GB, auto',
  });
  const label = element('label', { htmlFor: input.id }, 'Shared memory:');
  resources.after(element('div', { className: 'elyra-shm-dialog' }, label, input));
  return input;
}

/** The pipeline of one node that Elyra will make of the form. */
function questionOf(path: string, form: HTMLFormElement, size: string): Question {
  const filename = PathExt.basename(path);
  const parameters = { ...dialogParameters(form), filename, [KEY]: { size } };
  const node = {
    id: NODE_ID,
    type: 'execution_node',
    op: 'execute-notebook-node',
    app_data: { label: filename, component_parameters: parameters },
  };
  return { path, pipeline: { pipelines: [{ nodes: [node] }] } };
}
