/** One view of a pipeline: keeps its form and its note true. */
import type { IDocumentWidget } from '@jupyterlab/docregistry';
import { Signal } from '@lumino/signaling';

import { button } from './elements';
import { canvasOf, disarmEnter, fieldIn, selectedNode, watchEditor } from './elyra-dom';
import { againstLastRun } from './findings';
import { measure } from './measuring';
import { cureLabel, needOf } from './needs';
import { showNote } from './note';
import { OpenPipeline } from './open-pipeline';
import { findNode, looksTheSame, PipelineDocument, Values } from './pipeline';
import { Step } from './server';

export class Editor {
  /** Emits when anything that the overview shows has changed. */
  readonly changed = new Signal<this, void>(this);
  selectedId: string | undefined;

  private readonly stopWatching: () => void;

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
    pipeline.context.model.contentChanged.connect(() => this.keepFormCurrent(), this);
    widget.node.addEventListener('focusin', ({ target }) => {
      void pipeline.checker.refresh(); // the nodes' files may have been changed outside JupyterLab
      if (target === fieldIn(widget.node)?.input) {
        pipeline.attended.emit();
      }
    });
  }

  dispose(): void {
    this.stopWatching();
    Signal.clearData(this);
  }

  /**
   * Hand the open form a change that came from elsewhere: a reload, another view, or our buttons.
   * Elyra draws the form before it loads a changed pipeline, so it would store the old values again.
   */
  private keepFormCurrent(): void {
    const canvas = canvasOf(this.widget.node);
    const nodeId = selectedNode(this.widget.node);
    if (!canvas || !nodeId) {
      return;
    }
    const document = this.pipeline.context.model.toJSON() as PipelineDocument | null;
    const current = findNode(document ?? {}, nodeId)?.app_data as Values | undefined;
    const shown = findNode(canvas.getPipelineFlow(), nodeId)?.app_data as Values | undefined;
    // After the form's own change they look the same, and it keeps the row that Add has just made.
    if (current && shown && !looksTheSame(current, shown)) {
      canvas.updateProperties(nodeId, current);
    }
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
    const { checker, lastRuns } = this.pipeline;
    const step = field.nodeId === null ? checker.report?.default : this.stepOf(field.nodeId);
    const isNode = step && field.nodeId !== null;
    const newer = isNode && lastRuns.isAwaited(step) && lastRuns.of(step)?.runs.length;
    const lastRun = isNode ? [lastRuns.of(step)?.note, newer && 'A newer run is under way.'] : [];
    showNote(field.input, {
      step,
      error: checker.error,
      facts: lastRun.flatMap((text) => text || []),
      actions: isNode ? this.actions(step, field.input) : [],
    });
  }

  private stepOf(nodeId: string | undefined): Step | undefined {
    const step = this.pipeline.checker.report?.steps.find(({ id }) => id === nodeId);
    return step && againstLastRun(step, this.pipeline.lastRuns.of(step));
  }

  /** The note's buttons. */
  private actions(step: Step, input: HTMLElement): HTMLButtonElement[] {
    const need = needOf(step, this.pipeline.lastRuns.of(step));
    if (!need) {
      return [];
    }
    const cure = button(cureLabel([need]), () => {
      input.focus();
      this.pipeline.cure([need]);
    });
    const start = button('Measure', () => {
      this.showOverview();
      void measure(this.pipeline, step);
    });
    // Another node's buttons may look the same, and must still be replaced.
    cure.dataset.node = step.id;
    return step.filename ? [cure, start] : [cure];
  }
}
