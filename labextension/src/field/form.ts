/** Keeps Elyra's open form of a node true to the pipeline. */
import type { IDocumentWidget } from '@jupyterlab/docregistry';

import { canvasOf, selectedNode } from '../elyra-dom';
import { findNode, looksTheSame, PipelineDocument } from '../pipeline';

/**
 * Hand the form a change that came from elsewhere: a reload, another view, or our buttons. Elyra
 * draws the form before it loads a changed pipeline, so it would store the old values again.
 */
export function keepFormCurrent({ node: editor, context }: IDocumentWidget): void {
  const canvas = canvasOf(editor);
  const nodeId = selectedNode(editor);
  if (!canvas || !nodeId) {
    return;
  }
  const document = context.model.toJSON() as PipelineDocument | null;
  const current = findNode(document ?? {}, nodeId)?.app_data;
  const shown = findNode(canvas.getPipelineFlow(), nodeId)?.app_data;
  // After the form's own change they look the same, and it keeps the row that Add has just made.
  if (current && shown && !looksTheSame(current, shown)) {
    canvas.updateProperties(nodeId, current);
  }
}
