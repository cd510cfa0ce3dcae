/** Starting and ending a measurement. It runs on the server, and each check tells how it goes. */
import { Dialog, showDialog, showErrorMessage } from '@jupyterlab/apputils';
import { PathExt } from '@jupyterlab/coreutils';

import type { OpenPipeline } from '../open-pipeline';
import { ask } from '../server';

export async function measure(pipeline: OpenPipeline, nodeId: string): Promise<void> {
  const row = pipeline.row(nodeId);
  if (row && (await offerToSave(pipeline, row.path))) {
    const reply = await ask('POST', 'measurements', { ...pipeline.question(), node: nodeId });
    conclude(pipeline, reply, `Cannot measure ${row.name}`);
  }
}

export async function stopAndAdvise(pipeline: OpenPipeline, measurementId: string): Promise<void> {
  const reply = await ask('POST', `measurements/${measurementId}`);
  conclude(pipeline, reply, 'Cannot stop the measurement');
}

export async function cancel(pipeline: OpenPipeline, measurementId: string): Promise<void> {
  const reply = await ask('DELETE', `measurements/${measurementId}`);
  conclude(pipeline, reply, 'Cannot cancel the measurement');
}

function conclude(pipeline: OpenPipeline, reply: unknown, failureTitle: string): void {
  if (reply instanceof Error) {
    void showErrorMessage(failureTitle, reply.message);
  }
  pipeline.check.refresh();
}

/** Resolves to whether to go on. The server runs the file that is on disk. */
async function offerToSave(pipeline: OpenPipeline, path: string): Promise<boolean> {
  const unsaved = pipeline.unsavedFile(path);
  if (!unsaved) {
    return true;
  }
  const { button } = await showDialog({
    title: `Save ${PathExt.basename(path)}?`,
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
