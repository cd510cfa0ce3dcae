/** Our part of the "Run as Pipeline" dialog: a "Shared memory" input, and the offer to fill it. */
import { PathExt } from '@jupyterlab/coreutils';

import { Checker } from './checker';
import { element } from './elements';
import { dialogParameters, KEY } from './elyra-dom';
import { needOf } from './needs';
import { showNote } from './note';
import { addSection, showOffer } from './offer';

// Elyra sends inputs that it does not know as NAME=value; elyra_shm/host/validation.py reads it.
export const INPUT_NAME = 'ELYRA_SHM_SIZE';

export function extendFileDialog(dialog: Element, resources: Element, path: string): void {
  const form = resources.closest('form')!;
  const input = element('input', {
    id: 'elyra-shm-size',
    name: INPUT_NAME,
    type: 'text',
    className: 'jp-mod-styled',
    placeholder: 'e.g. 512Mi, 2GB, auto',
  });
  const label = element('label', { htmlFor: input.id }, 'Shared memory:');
  const holder = element('div', { className: 'elyra-shm-dialog' }, label, input);
  resources.after(holder);
  const section = addSection(dialog);

  const filename = PathExt.basename(path);
  const checker = new Checker(() => {
    const parameters = { ...dialogParameters(form), filename, [KEY]: { size: input.value } };
    const app_data = { label: filename, component_parameters: parameters };
    const nodes = [{ type: 'execution_node', op: 'execute-notebook-node', app_data }];
    return { path, pipeline: { pipelines: [{ nodes }] } };
  });
  let isAccepted = false;
  const accept = (): void => {
    isAccepted = true;
    input.value = 'auto';
    void checker.refresh();
  };
  checker.changed.connect(() => {
    const step = checker.report?.steps[0];
    const need = step && needOf(step);
    const isNewOffer = !!need && !section.hasChildNodes();
    if (!isAccepted || input.value !== 'auto') {
      showOffer(section, need ? [need] : [], accept, 'Done, for this run.');
    }
    const findings = (!checker.error && step?.findings) || [];
    // The offer says what the hint would.
    showNote(input, { step: need ? { ...step, findings: [] } : step, error: checker.error });
    input.setCustomValidity(findings.find((each) => each.severity === 'error')?.message ?? '');
    // On input, JupyterLab's dialog disables OK if anything in it is invalid.
    form.parentElement?.dispatchEvent(new Event('input', { bubbles: true }));
    if (document.activeElement === input || isNewOffer) {
      holder.scrollIntoView({ block: 'nearest' }); // the note grows past the dialog's lower edge
    }
  });
  form.addEventListener('input', () => void checker.refresh());
  void checker.refresh();
}
