/** One view of a pipeline, with its field, its toolbar button and its overview. */
import type { IDocumentWidget } from '@jupyterlab/docregistry';
import { Signal } from '@lumino/signaling';

import { disarmEnter, fieldIn, selectedNode, watchEditor } from './elyra-dom';
import { keepFormCurrent } from './field/form';
import { showEditorNote } from './field/editor-note';
import type { OpenPipeline } from './open-pipeline';
import { OverviewPanel } from './overview/overview';

export class Editor {
  /** Emits when anything that the overview shows has changed. */
  readonly changed = new Signal<this, void>(this);
  selectedId: string | undefined;

  private overview: OverviewPanel | undefined;
  private readonly stopWatching: () => void;

  constructor(
    readonly pipeline: OpenPipeline,
    readonly widget: IDocumentWidget,
  ) {
    disarmEnter(widget.node);
    this.stopWatching = watchEditor(widget.node, () => this.onPageChanged());
    pipeline.changed.connect(() => this.onPipelineChanged(), this);
    pipeline.context.model.contentChanged.connect(() => keepFormCurrent(widget), this);
    widget.node.addEventListener('focusin', ({ target }) => {
      if (target === fieldIn(widget.node)?.input) {
        pipeline.attended.emit();
      }
    });
  }

  get isInSight(): boolean {
    return this.widget.isVisible || !!this.overview?.isVisible;
  }

  bringForward(): void {
    this.pipeline.shell.activateById(this.widget.id);
  }

  showOverview(): void {
    const { shell } = this.pipeline;
    if (!this.overview || this.overview.isDisposed) {
      this.overview = new OverviewPanel(this);
      shell.add(this.overview, 'main', { mode: 'split-bottom', ref: this.widget.id });
      this.pipeline.runs.refresh();
    }
    shell.activateById(this.overview.id);
    this.pipeline.attended.emit();
  }

  dispose(): void {
    this.overview?.dispose();
    this.stopWatching();
    Signal.clearData(this);
  }

  private onPipelineChanged(): void {
    showEditorNote(this);
    this.changed.emit();
  }

  private onPageChanged(): void {
    showEditorNote(this);
    const selectedId = selectedNode(this.widget.node);
    if (selectedId !== this.selectedId) {
      this.selectedId = selectedId;
      this.changed.emit();
    }
  }
}
