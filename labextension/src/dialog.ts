/** A "Shared memory" input in the "Run as Pipeline" dialog. */
import { PathExt } from '@jupyterlab/coreutils';

import { Checker } from './checker';
import { dialogResources, KEY } from './elyra-dom';
import { showNote } from './note';

// Elyra sends inputs that it does not know as NAME=value; elyra_shm/host/validation.py reads it.
export const INPUT_NAME = 'ELYRA_SHM_SIZE';

export function extendRunDialog(form: HTMLFormElement, resources: Element, path: string): void {
  const input = Object.assign(document.createElement('input'), {
    id: 'elyra-shm-size',
    name: INPUT_NAME,
    type: 'text',
    className: 'jp-mod-styled',
    placeholder: 'e.g. 512Mi, 2GB, auto',
  });
  const label = Object.assign(document.createElement('label'), {
    htmlFor: input.id,
    textContent: 'Shared memory:',
  });
  const holder = Object.assign(document.createElement('div'), { className: 'elyra-shm-dialog' });
  holder.append(label, input);
  resources.after(holder);

  const checker = new Checker(() => {
    const parameters = {
      ...dialogResources(form),
      filename: PathExt.basename(path),
      [KEY]: { size: input.value },
    };
    const app_data = { component_parameters: parameters };
    const nodes = [{ type: 'execution_node', op: 'execute-notebook-node', app_data }];
    return { path, pipeline: { pipelines: [{ nodes }] } };
  });
  checker.changed.connect(() => {
    const step = checker.report?.steps[0];
    showNote(input, { step, error: checker.error });
    const findings = (!checker.error && step?.findings) || [];
    input.setCustomValidity(findings.find((each) => each.severity === 'error')?.message ?? '');
    // On input, JupyterLab's dialog disables OK if anything in it is invalid.
    form.parentElement?.dispatchEvent(new Event('input', { bubbles: true }));
    if (document.activeElement === input) {
      holder.scrollIntoView({ block: 'nearest' }); // the note grows past the dialog's lower edge
    }
  });
  form.addEventListener('input', () => void checker.refresh());
  void checker.refresh();
}
