/** The note in the editor's forms: that of the selected node, or of the pipeline's default. */
import type { Editor } from '../editor';
import { button } from '../elements';
import { fieldIn } from '../elyra-dom';
import { measure } from '../overview/measuring';
import type { Row } from '../replies';
import { showNote } from './note';

export function showEditorNote(editor: Editor): void {
  const shown = fieldIn(editor.widget.node);
  if (!shown) {
    return;
  }
  const { reply: report, error } = editor.pipeline.check;
  if (shown.nodeId === null) {
    showNote(shown.input, { field: report?.default, error });
    return;
  }
  const row = editor.pipeline.row(shown.nodeId);
  const buttons = row && buttonsOf(editor, row, shown.input);
  showNote(shown.input, { field: row?.field, error, buttons });
}

function buttonsOf(editor: Editor, row: Row, input: HTMLElement): HTMLButtonElement[] {
  const { cure } = row;
  if (!cure) {
    return [];
  }
  const cureButton = button(cure.label, () => {
    input.focus();
    editor.pipeline.apply(cure);
  });
  // Another node's buttons may look the same, and must still be replaced.
  cureButton.dataset.node = row.id;
  if (!row.path) {
    return [cureButton];
  }
  const measureButton = button('Measure', () => {
    editor.showOverview();
    void measure(editor.pipeline, row.id);
  });
  return [cureButton, measureButton];
}
