import type { JupyterFrontEnd, JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import type { IDocumentWidget } from '@jupyterlab/docregistry';
import { ReactWidget, ToolbarButtonComponent, UseSignal } from '@jupyterlab/ui-components';
import React from 'react';

import { extendRunDialog } from './dialog';
import { Editor } from './editor';
import { EDITOR_FACTORY, watchRunDialogs } from './elyra-dom';
import { tally } from './findings';
import { OpenPipeline } from './open-pipeline';
import { OverviewPanel } from './overview';
import { watchSubmissions } from './submissions';

const SHOW = 'elyra-shm:overview';
const SAVE = 'elyra-shm:save';

function activate(app: JupyterFrontEnd, palette: ICommandPalette | null): void {
  // JupyterLab 3 loads us too, and lacks what we use. Elyra 3's editor must keep working there.
  if (parseInt(app.version, 10) < 4) {
    return;
  }
  const pipelines = new WeakMap<object, OpenPipeline>();
  const editors = new WeakMap<object, Editor>();
  const currentEditor = (): Editor | undefined => {
    const widget = app.shell.currentWidget;
    return widget instanceof OverviewPanel ? widget.editor : editors.get(widget ?? {});
  };

  app.docRegistry.addWidgetExtension(EDITOR_FACTORY, {
    createNew(widget: IDocumentWidget) {
      let overview: OverviewPanel | undefined;
      const pipeline = pipelines.get(widget.context) ?? new OpenPipeline(app, widget.context);
      pipelines.set(widget.context, pipeline);
      const editor: Editor = new Editor(pipeline, widget, () => {
        if (widget.isDisposed) {
          // A notification outlives its pipeline's tab.
          void app.commands.execute('docmanager:open', { path: widget.context.path });
          return;
        }
        if (!overview || overview.isDisposed) {
          overview = new OverviewPanel(editor);
          app.shell.add(overview, 'main', { mode: 'split-bottom', ref: widget.id });
        }
        app.shell.activateById(overview.id);
      });
      const button = ReactWidget.create(
        <UseSignal signal={editor.changed}>{() => <OverviewButton editor={editor} />}</UseSignal>,
      );
      editors.set(widget, editor);
      widget.toolbar.addItem('elyra-shm', button);
      widget.disposed.connect(() => {
        overview?.dispose();
        editor.dispose();
      });
      return button;
    },
  });

  app.commands.addCommand(SHOW, {
    label: 'Shared memory',
    caption: 'Show the shared memory of each node of the current pipeline',
    isEnabled: () => !!currentEditor(),
    execute: () => currentEditor()?.showOverview(),
  });
  palette?.addItem({ command: SHOW, category: 'Pipeline Editor' });
  app.commands.addCommand(SAVE, { execute: () => currentEditor()?.pipeline.context.save() });
  app.commands.addKeyBinding({ command: SAVE, keys: ['Accel S'], selector: '.elyra-shm-panel' });

  watchSubmissions(currentEditor);
  watchRunDialogs((form, resources) => {
    const current = app.shell.currentWidget as Partial<IDocumentWidget> | null;
    extendRunDialog(form, resources, current?.context?.localPath ?? '');
  });
}

function OverviewButton({ editor }: { editor: Editor }): JSX.Element {
  const counts = tally(editor.pipeline.checker.report?.steps ?? []).filter(
    ([kind]) => kind !== 'hint',
  );
  const news = [
    ...counts.map(([, text]) => text),
    ...(editor.pipeline.isMeasuring ? ['measuring'] : []),
  ];
  return (
    <span className="elyra-shm-toolbar" data-severity={counts[0]?.[0]}>
      <ToolbarButtonComponent
        label={news.length ? `Shared memory: ${news.join(', ')}` : 'Shared memory'}
        onClick={editor.showOverview}
      />
    </span>
  );
}

const plugin: JupyterFrontEndPlugin<void> = {
  id: 'elyra-shm:plugin',
  description: "Shared memory notes and overview in Elyra's pipeline editor.",
  autoStart: true,
  optional: [ICommandPalette],
  activate,
};

export default plugin;
