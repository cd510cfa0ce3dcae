import type { JupyterFrontEnd, JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import type { DocumentRegistry, IDocumentWidget } from '@jupyterlab/docregistry';
import { ReactWidget, ToolbarButtonComponent, UseSignal } from '@jupyterlab/ui-components';
import React from 'react';

import { announceShortages } from './announce';
import { Editor } from './editor';
import { EDITOR_FACTORY, watchSubmitDialogs } from './elyra-dom';
import { extendFileDialog } from './file-dialog';
import { tally } from './findings';
import { passEnterToOffers } from './offer';
import { OpenPipeline } from './open-pipeline';
import { OverviewPanel } from './overview';
import { extendPipelineDialog } from './pipeline-dialog';
import { Origin, watchSubmissions } from './submissions';

const SHOW = 'elyra-shm:overview';
const SAVE = 'elyra-shm:save';

function activate(app: JupyterFrontEnd, palette: ICommandPalette | null): void {
  // JupyterLab 3 loads us too, and lacks what we use. Elyra 3's editor must keep working there.
  if (parseInt(app.version, 10) < 4) {
    return;
  }
  const editors = new Map<object | null, Editor>();
  const currentEditor = (): Editor | undefined => {
    const widget = app.shell.currentWidget;
    return widget instanceof OverviewPanel ? widget.editor : editors.get(widget);
  };
  const viewOf = (context: DocumentRegistry.Context): Editor | undefined =>
    [...editors.values()].find(({ pipeline }) => pipeline.context === context);
  const open = (context: DocumentRegistry.Context): OpenPipeline => {
    const pipeline = new OpenPipeline(app, context);
    announceShortages(pipeline, () => viewOf(context)?.showOverview());
    return pipeline;
  };

  app.docRegistry.addWidgetExtension(EDITOR_FACTORY, {
    createNew(widget: IDocumentWidget) {
      let overview: OverviewPanel | undefined;
      const pipeline = viewOf(widget.context)?.pipeline ?? open(widget.context);
      const editor: Editor = new Editor(pipeline, widget, () => {
        if (!overview || overview.isDisposed) {
          overview = new OverviewPanel(editor);
          app.shell.add(overview, 'main', { mode: 'split-bottom', ref: widget.id });
        }
        app.shell.activateById(overview.id);
        pipeline.attended.emit();
      });
      const button = ReactWidget.create(
        <UseSignal signal={editor.changed}>{() => <OverviewButton editor={editor} />}</UseSignal>,
      );
      editors.set(widget, editor);
      widget.toolbar.addItem('elyra-shm', button);
      widget.disposed.connect(() => {
        editors.delete(widget);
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
    // The palette, as it closes, gives the focus back to where it was.
    execute: () => {
      const editor = currentEditor();
      setTimeout(() => editor?.showOverview());
    },
  });
  palette?.addItem({ command: SHOW, category: 'Pipeline Editor' });
  app.commands.addCommand(SAVE, { execute: () => currentEditor()?.pipeline.save() });
  app.commands.addKeyBinding({ command: SAVE, keys: ['Accel S'], selector: '.elyra-shm-panel' });

  let origin: Origin | undefined;
  watchSubmissions(() => origin);
  passEnterToOffers();
  watchSubmitDialogs({
    ofPipeline(dialog) {
      const pipeline = currentEditor()?.pipeline;
      origin = pipeline && { pipeline, accepted: extendPipelineDialog(dialog, pipeline) };
    },
    ofFile(dialog, resources) {
      const current = app.shell.currentWidget as Partial<IDocumentWidget> | null;
      origin = undefined;
      extendFileDialog(dialog, resources, current?.context?.localPath ?? '');
    },
  });
}

function OverviewButton({ editor }: { editor: Editor }): JSX.Element {
  const { steps, needs, isMeasuring } = editor.pipeline;
  const counts = tally(steps).filter(([kind]) => kind !== 'hint');
  if (needs.length) {
    counts.push([
      'warning',
      `${needs.length} ${needs.length > 1 ? 'nodes need' : 'node needs'} more`,
    ]);
  }
  const news = [...counts.map(([, text]) => text), ...(isMeasuring ? ['measuring'] : [])];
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
