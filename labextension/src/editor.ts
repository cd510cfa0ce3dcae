/** One view of a pipeline: keeps its form, its note and its unsaved mark true. */
import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { DocumentRegistry, IDocumentWidget } from '@jupyterlab/docregistry';
import { Debouncer, Poll } from '@lumino/polling';
import { Signal } from '@lumino/signaling';

import { Checker, Question } from './checker';
import { disarmEnter, fieldIn, selectedNode, watchEditor } from './elyra-dom';
import { LastRuns } from './last-runs';
import { measure } from './measuring';
import { showNote } from './note';
import { change, isEdit, PipelineDocument } from './pipeline';
import { Changes, Step } from './server';

const PROGRESS_MS = 1000;
const AFTER_REDRAW_MS = 50;

export class Editor {
  /** Emits when anything that the overview shows has changed. */
  readonly changed = new Signal<this, void>(this);
  readonly checker = new Checker(() => this.question());
  readonly lastRuns = new LastRuns(this.checker, () => this.question());
  readonly shell: JupyterFrontEnd.IShell;
  readonly context: DocumentRegistry.Context;
  selectedId: string | undefined;

  private ranLocally = false;
  private text = '';
  private lastInput: Event | undefined;
  private readonly stopWatching: () => void;
  private readonly progress = new Poll({
    auto: false,
    factory: this.checker.refresh,
    frequency: { interval: PROGRESS_MS },
  });
  // Elyra draws a node's form before it loads a changed pipeline, so it takes a second drawing.
  private readonly redrawForm = new Debouncer(() => this.widget.content.update(), AFTER_REDRAW_MS);

  constructor(
    app: JupyterFrontEnd,
    readonly widget: IDocumentWidget,
    readonly showOverview: () => void,
  ) {
    this.shell = app.shell;
    this.context = widget.context;
    disarmEnter(widget.node);
    this.stopWatching = watchEditor(widget.node, () => this.onPageChanged());
    this.checker.changed.connect((checker) => this.onCheck(checker), this);
    this.lastRuns.changed.connect(() => this.show(), this);
    this.context.model.stateChanged.connect(() => this.changed.emit(), this);
    widget.node.addEventListener('input', (event) => (this.lastInput = event), { capture: true });
    // Hints depend on the nodes' files, which are saved in JupyterLab or changed outside it.
    const recheck = (): void => void this.checker.refresh();
    app.serviceManager.contents.fileChanged.connect(recheck, this);
    widget.node.addEventListener('focusin', recheck);
    void this.context.ready.then(() => {
      this.text = this.context.model.toString();
      this.context.model.contentChanged.connect((model) => this.onContentChanged(model), this);
      void this.checker.refresh();
    });
  }

  /** The pipeline as it is now, saved or not. */
  question(): Question {
    const pipeline = JSON.parse(this.context.model.toString()) as PipelineDocument;
    return {
      path: this.context.localPath,
      pipeline,
      runtime: this.ranLocally ? 'local' : undefined,
    };
  }

  /** From now on, speak of this runtime configuration; null is a run on this machine. */
  ranOn(runtime: string | null): void {
    this.ranLocally = runtime === null;
    this.lastRuns.runtime = runtime ?? this.lastRuns.runtime;
    void this.checker.refresh();
  }

  /** Change nodes, or the default for a null id, as one unsaved edit. */
  apply(...edits: [string | null, Changes][]): void {
    const { pipeline } = this.question();
    edits.forEach(([nodeId, changes]) => change(pipeline, nodeId, changes));
    this.context.model.fromString(JSON.stringify(pipeline, null, 2));
  }

  get isMeasuring(): boolean {
    return !!this.checker.report?.steps.some((step) => step.measurement?.running);
  }

  dispose(): void {
    this.stopWatching();
    [this.lastRuns, this.progress, this.redrawForm].forEach((each) => each.dispose());
    Signal.clearData(this);
  }

  private onContentChanged(model: DocumentRegistry.IModel): void {
    const before = this.text;
    this.text = model.toString();
    void this.checker.refresh();
    // From JupyterLab 4.6 on, an editor must say so itself, and Elyra 4.1's does not.
    model.dirty ||= isEdit(before, this.text);
    const isTypedHere = this.lastInput && this.lastInput.eventPhase !== Event.NONE;
    if (!isTypedHere && fieldIn(this.widget.node)) {
      this.redrawForm.invoke().catch(() => undefined); // rejects if disposed meanwhile
    }
  }

  private onCheck({ report, error }: Checker): void {
    const isRunning = this.isMeasuring || report?.other_measurements.length;
    void (isRunning ? this.progress.start() : this.progress.stop());
    this.show();
    if (report && !error) {
      this.respell([[null, report.default], ...report.steps.map((s): [string, Step] => [s.id, s])]);
    }
  }

  /** Store as text each size that the field would show wrongly. The meaning stays: no edit. */
  private respell(steps: [string | null, Step][]): void {
    const isUnique = (id: string | null) => steps.filter((each) => each[0] === id).length === 1;
    const edits = steps
      .filter(([id, step]) => step.field_text !== null && isUnique(id))
      .map(([id, step]): [string | null, Changes] => [id, { size: step.field_text }]);
    if (edits.length) {
      const { dirty } = this.context.model;
      this.apply(...edits);
      this.context.model.dirty = dirty;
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

  private show(): void {
    this.showNote();
    this.changed.emit();
  }

  private showNote(): void {
    const field = fieldIn(this.widget.node);
    if (!field) {
      return;
    }
    const { report, error } = this.checker;
    const node = report?.steps.find(({ id }) => id === field.nodeId);
    const start = (step: Step) => () => {
      this.showOverview();
      void measure(this, step);
    };
    showNote(field.input, {
      step: field.nodeId === null ? report?.default : node,
      error,
      lastRun: node && this.lastRuns.of(node)?.note,
      measure: node?.filename ? start(node) : undefined,
    });
  }
}
