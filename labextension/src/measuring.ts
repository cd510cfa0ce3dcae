/** Starting and ending a measurement. It runs on the server, and each check tells how it goes. */
import type { JupyterFrontEnd } from '@jupyterlab/application';
import { Dialog, showDialog, showErrorMessage } from '@jupyterlab/apputils';
import type { IDocumentWidget } from '@jupyterlab/docregistry';

import { OpenPipeline } from './open-pipeline';
import { ask, Measurement, Step } from './server';

export async function measure(pipeline: OpenPipeline, step: Step): Promise<void> {
  if (await offerToSave(pipeline.shell, step)) {
    const request = { ...pipeline.question(), node: step.id };
    await send(pipeline, `Cannot measure ${step.name}`, 'POST', 'measurements', request);
  }
}

export function stopAndAdvise(pipeline: OpenPipeline, { id }: Measurement): Promise<void> {
  return send(pipeline, 'Cannot stop the measurement', 'POST', `measurements/${id}`);
}

export function cancel(pipeline: OpenPipeline, { id }: { id: string }): Promise<void> {
  return send(pipeline, 'Cannot cancel the measurement', 'DELETE', `measurements/${id}`);
}

async function send(pipeline: OpenPipeline, failure: string, ...request: Parameters<typeof ask>) {
  const reply = await ask(...request);
  if (reply instanceof Error) {
    void showErrorMessage(failure, reply.message);
  }
  await pipeline.checker.refresh();
}

/** Resolves to whether to go on. The server runs the file that is on disk. */
async function offerToSave(shell: JupyterFrontEnd.IShell, step: Step): Promise<boolean> {
  const unsaved = [...shell.widgets('main')]
    .map((widget) => (widget as Partial<Pick<IDocumentWidget, 'context'>>).context)
    .find((context) => context?.localPath === step.path && context.model.dirty);
  if (!unsaved) {
    return true;
  }
  const { button } = await showDialog({
    title: `Save ${step.filename}?`,
    body: 'It has unsaved edits, and Measure runs the saved file.',
    hasClose: false, // or the second click of a double click would close it
    buttons: [
      Dialog.cancelButton(),
      Dialog.cancelButton({ label: 'Measure without saving', actions: ['measure'] }),
      Dialog.okButton({ label: 'Save and measure', actions: ['save', 'measure'] }),
    ],
  });
  if (button.actions.includes('save')) {
    await unsaved.save();
  }
  return button.actions.includes('measure');
}
