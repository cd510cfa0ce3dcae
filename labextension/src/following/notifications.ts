/** JupyterLab's notifications of a pipeline's failed runs. */
import { Notification } from '@jupyterlab/apputils';

import type { Editor } from '../editor';
import { openRunDialog } from '../elyra-dom';
import type { OpenPipeline } from '../open-pipeline';
import type { Action, Alert } from '../replies';
import { Announcer, Screen } from './announcer';

const CONFIRMATION_MS = 20_000;

/** `view` gives one of the pipeline's editors. */
export function announceFailures(pipeline: OpenPipeline, view: () => Editor | undefined): void {
  const actionsOf = ({ cure }: Alert): Notification.IAction[] => {
    const details = { label: 'Details', callback: () => view()?.showOverview() };
    if (!cure) {
      return [details];
    }
    const callback = (): void => applyCure(cure, view());
    return [{ label: cure.label, displayType: 'accent', callback }, details];
  };
  const screen: Screen = {
    show: (alert) =>
      Notification.error(alert.message, { autoClose: false, actions: actionsOf(alert) }),
    update: (id, alert) =>
      Notification.update({ id, message: alert.message, actions: actionsOf(alert) }),
    dismiss: (id) => Notification.dismiss(id),
  };
  const announcer = new Announcer(screen, localStorage, (id) => pipeline.runs.hasFollowed(id));
  pipeline.check.changed.connect(({ reply }) => {
    if (reply?.has_read_runs) {
      announcer.update(reply.alerts);
    }
  });
  // A notification would cover the field and the overview, which say the same.
  pipeline.attended.connect(() => announcer.dismissAll());
  pipeline.context.disposed.connect(() => announcer.dismissAll());
}

/** Make the change where the user sees it, and lead on to the Run dialog. */
function applyCure(cure: Action, editor: Editor | undefined): void {
  if (!editor) {
    return;
  }
  const { pipeline, widget } = editor;
  editor.bringForward();
  pipeline.apply(cure);
  const runAgain = (): void => {
    editor.bringForward();
    openRunDialog(widget.node);
  };
  const id = Notification.success(`${widget.title.label} has the cure, and is not saved yet.`, {
    autoClose: CONFIRMATION_MS,
    actions: [{ label: 'Run again…', displayType: 'accent', callback: runAgain }],
  });
  widget.disposed.connect(() => Notification.dismiss(id));
}
