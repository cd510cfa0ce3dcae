import type { JupyterFrontEnd, JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import type { DocumentRegistry, IDocumentWidget } from '@jupyterlab/docregistry';

import { extendFileDialog } from './dialogs/file-dialog';
import { extendPipelineDialog } from './dialogs/pipeline-dialog';
import { passEnterToSections } from './dialogs/section';
import { Origin, watchSubmissions } from './dialogs/submissions';
import { Editor } from './editor';
import { EDITOR_FACTORY, watchSubmitDialogs } from './elyra-dom';
import { announceFailures } from './following/notifications';
import { OpenPipeline } from './open-pipeline';
import { OverviewPanel } from './overview/overview';
import { createToolbarButton } from './toolbar';

const SHOW = 'elyra-shm:overview';
const SAVE = 'elyra-shm:save';

/** The editor that has the focus, or whose overview has. */
type CurrentEditor = () => Editor | undefined;

function activate(app: JupyterFrontEnd, palette: ICommandPalette | null): void {
  // JupyterLab 3 loads us too, and lacks what we use. Elyra 3's editor must keep working there.
  if (parseInt(app.version, 10) < 4) {
    return;
  }
  const currentEditor = extendEditors(app);
  addCommands(app, currentEditor);
  palette?.addItem({ command: SHOW, category: 'Pipeline Editor' });
  extendDialogs(app, currentEditor);
}

function extendEditors(app: JupyterFrontEnd): CurrentEditor {
  const editors = new Map<object | null, Editor>();
  const viewsOf = (context: DocumentRegistry.Context): Editor[] =>
    [...editors.values()].filter(({ pipeline }) => pipeline.context === context);

  const open = (context: DocumentRegistry.Context): OpenPipeline => {
    const isInSight = (): boolean => viewsOf(context).some((view) => view.isInSight);
    const pipeline = new OpenPipeline(app, context, isInSight);
    announceFailures(pipeline, () => viewsOf(context)[0]);
    return pipeline;
  };

  app.docRegistry.addWidgetExtension(EDITOR_FACTORY, {
    createNew(widget: IDocumentWidget) {
      const pipeline = viewsOf(widget.context)[0]?.pipeline ?? open(widget.context);
      const editor = new Editor(pipeline, widget);
      const button = createToolbarButton(editor);
      editors.set(widget, editor);
      widget.toolbar.addItem('elyra-shm', button);
      widget.disposed.connect(() => {
        editors.delete(widget);
        editor.dispose();
      });
      return button;
    },
  });

  const currentEditor: CurrentEditor = () => {
    const widget = app.shell.currentWidget;
    return widget instanceof OverviewPanel ? widget.editor : editors.get(widget);
  };
  app.shell.currentChanged?.connect(() => {
    const pipeline = currentEditor()?.pipeline;
    pipeline?.check.refresh();
    pipeline?.runs.onReturn();
  });
  return currentEditor;
}

function addCommands({ commands }: JupyterFrontEnd, currentEditor: CurrentEditor): void {
  commands.addCommand(SHOW, {
    label: 'Shared memory',
    caption: 'Show the shared memory of each node of the current pipeline',
    isEnabled: () => !!currentEditor(),
    // The palette, as it closes, gives the focus back to where it was.
    execute: () => {
      const editor = currentEditor();
      setTimeout(() => editor?.showOverview());
    },
  });
  commands.addCommand(SAVE, { execute: () => currentEditor()?.pipeline.save() });
  commands.addKeyBinding({ command: SAVE, keys: ['Accel S'], selector: '.elyra-shm-panel' });
}

function extendDialogs({ shell }: JupyterFrontEnd, currentEditor: CurrentEditor): void {
  let origin: Origin | undefined;
  watchSubmissions(() => origin);
  passEnterToSections();
  watchSubmitDialogs({
    ofPipeline(dialog) {
      const pipeline = currentEditor()?.pipeline;
      origin = pipeline && extendPipelineDialog(dialog, pipeline);
    },
    ofFile(dialog, resources) {
      const current = shell.currentWidget as Partial<IDocumentWidget> | null;
      origin = undefined;
      extendFileDialog(dialog, resources, current?.context?.localPath ?? '');
    },
  });
}

const plugin: JupyterFrontEndPlugin<void> = {
  id: 'elyra-shm:plugin',
  description: "Shared memory notes and overview in Elyra's pipeline editor.",
  autoStart: true,
  optional: [ICommandPalette],
  activate,
};

export default plugin;
