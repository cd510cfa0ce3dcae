/** The button above the canvas, which says what needs attention and opens the overview. */
import { ReactWidget, ToolbarButtonComponent, UseSignal } from '@jupyterlab/ui-components';
import React from 'react';

import type { Editor } from './editor';

export function createToolbarButton(editor: Editor): ReactWidget {
  return ReactWidget.create(
    <UseSignal signal={editor.changed}>{() => <OverviewButton editor={editor} />}</UseSignal>,
  );
}

function OverviewButton({ editor }: { editor: Editor }): JSX.Element {
  const toolbar = editor.pipeline.check.reply?.toolbar;
  return (
    <span className="elyra-shm-toolbar" data-severity={toolbar?.tone ?? 'plain'}>
      <ToolbarButtonComponent
        label={toolbar?.text ?? 'Shared memory'}
        onClick={() => editor.showOverview()}
      />
    </span>
  );
}
