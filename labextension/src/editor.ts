/** One view of a pipeline: keeps its form and its note true. */
import type { IDocumentWidget } from '@jupyterlab/docregistry';
import { Debouncer } from '@lumino/polling';
import { Signal } from '@lumino/signaling';

import { disarmEnter, fieldIn, selectedNode, watchEditor } from './elyra-dom';
import { measure } from './measuring';
import { showNote } from './note';
import { OpenPipeline } from './open-pipeline';
import { Step } from './server';

const AFTER_REDRAW_MS = 50;

export class Editor {
  /** Emits when anything that the overview shows has changed. */
  readonly changed = new Signal<this, void>(this);
  selectedId: string | undefined;

  private readonly stopWatching: () => void;
  // Elyra draws a node's form before it loads a changed pipeline, so it takes a second drawing.
  // That drops the empty rows of its lists, so it must never follow Elyra's own changes.
  private readonly redrawForm = new Debouncer(() => this.widget.content.update(), AFTER_REDRAW_MS);

  constructor(
    readonly pipeline: OpenPipeline,
    readonly widget: IDocumentWidget,
    readonly showOverview: () => void,
  ) {
    disarmEnter(widget.node);
    this.stopWatching = watchEditor(widget.node, () => this.onPageChanged());
    pipeline.changed.connect(() => {
      this.showNote();
      this.changed.emit();
    }, this);
    pipeline.rewritten.connect(() => {
      this.redrawForm.invoke().catch(() => undefined); // rejects if disposed meanwhile
    }, this);
    // The nodes' files may have been changed outside JupyterLab.
    widget.node.addEventListener('focusin', () => void pipeline.checker.refresh());
  }

  dispose(): void {
    this.stopWatching();
    this.redrawForm.dispose();
    Signal.clearData(this);
  }

  private onPageChanged(): void {
    this.showNote();
    const selectedId = selectedNode(this.widget.node);
    if (selectedId !== this.selectedId) {
      this.selectedId = selectedId;
      this.changed.emit();
    }
  }

  private showNote(): void {
    const field = fieldIn(this.widget.node);
    if (!field) {
      return;
    }
    const { report, error } = this.pipeline.checker;
    const node = report?.steps.find(({ id }) => id === field.nodeId);
    const start = (step: Step) => () => {
      this.showOverview();
      void measure(this.pipeline, step);
    };
    showNote(field.input, {
      step: field.nodeId === null ? report?.default : node,
      error,
      lastRun: node && this.pipeline.lastRuns.of(node)?.note,
      measure: node?.filename ? start(node) : undefined,
    });
  }
}
