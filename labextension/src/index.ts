import type { JupyterFrontEnd, JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette, MainAreaWidget } from '@jupyterlab/apputils';
import type { IDocumentWidget } from '@jupyterlab/docregistry';
import { ToolbarButton } from '@jupyterlab/ui-components';

import { extendRunDialog } from './dialog';
import { Editor } from './editor';
import { EDITOR_FACTORY, watchRunDialogs } from './elyra-dom';
import { createOverview } from './overview';

const COMMAND = 'elyra-shm:overview';
const TITLE = 'Shared memory';

function activate(app: JupyterFrontEnd, palette: ICommandPalette | null): void {
  // JupyterLab 3 loads us too, and lacks what we use. Elyra 3's editor must keep working there.
  if (parseInt(app.version, 10) < 4) {
    return;
  }
  const editors = new Map<unknown, Editor>();
  const overviews = new Map<Editor, MainAreaWidget>();

  const showOverview = (editor: Editor): void => {
    let overview = overviews.get(editor);
    if (!overview || overview.isDisposed) {
      overview = new MainAreaWidget({ content: createOverview(editor) });
      overview.toolbar.hide();
      overview.title.label = `${TITLE}: ${editor.widget.title.label}`;
      overviews.set(editor, overview);
      app.shell.add(overview, 'main', { mode: 'split-bottom', ref: editor.widget.id });
    }
    editor.checker.refresh();
    app.shell.activateById(overview.id);
  };

  app.docRegistry.addWidgetExtension(EDITOR_FACTORY, {
    createNew(widget: IDocumentWidget, context) {
      const editor = new Editor(widget, context);
      const button = new ToolbarButton({
        label: TITLE,
        tooltip: "Show each node's shared memory",
        onClick: () => showOverview(editor),
      });
      editors.set(widget, editor);
      widget.toolbar.addItem('elyra-shm', button);
      widget.disposed.connect(() => {
        editor.dispose();
        overviews.get(editor)?.dispose();
        overviews.delete(editor);
        editors.delete(widget);
      });
      return button;
    },
  });

  app.commands.addCommand(COMMAND, {
    label: TITLE,
    caption: 'Show the shared memory of each node of the current pipeline',
    isEnabled: () => editors.has(app.shell.currentWidget),
    execute: () => {
      const editor = editors.get(app.shell.currentWidget);
      return editor && showOverview(editor);
    },
  });
  palette?.addItem({ command: COMMAND, category: 'Pipeline Editor' });

  watchRunDialogs((form, resources) => {
    const current = app.shell.currentWidget as Partial<IDocumentWidget> | null;
    extendRunDialog(form, resources, current?.context?.localPath ?? '');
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
