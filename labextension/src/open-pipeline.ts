/** An open pipeline file and what we know of it. All its views share one. */
import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { DocumentRegistry } from '@jupyterlab/docregistry';
import { Poll } from '@lumino/polling';
import { Signal } from '@lumino/signaling';

import { Checker, Question } from './checker';
import { againstLastRun } from './findings';
import { LastRuns } from './last-runs';
import { Need, needOf } from './needs';
import { change, Edit, isEdit, PipelineDocument } from './pipeline';
import { Step } from './server';

const PROGRESS_MS = 1000;

export class OpenPipeline {
  /** Emits when anything that we show has changed. */
  readonly changed = new Signal<this, void>(this);
  /** Emits when the user turns to the field or opens the overview. */
  readonly attended = new Signal<this, void>(this);
  readonly checker = new Checker(() => this.question());
  readonly lastRuns = new LastRuns(
    this.checker,
    () => this.question(),
    () => this.context.localPath,
  );
  readonly shell: JupyterFrontEnd.IShell;

  private ranLocally = false;
  private text = '';
  private readonly progress = new Poll({
    auto: false,
    factory: this.checker.refresh,
    frequency: { interval: PROGRESS_MS },
  });

  constructor(
    app: JupyterFrontEnd,
    readonly context: DocumentRegistry.Context,
  ) {
    this.shell = app.shell;
    this.checker.changed.connect((checker) => this.onCheck(checker), this);
    this.lastRuns.changed.connect(() => this.changed.emit(), this);
    context.model.stateChanged.connect(() => this.changed.emit(), this);
    // Hints depend on the nodes' files.
    app.serviceManager.contents.fileChanged.connect(() => void this.checker.refresh(), this);
    void context.ready.then(() => {
      this.text = context.model.toString();
      context.model.contentChanged.connect((model) => this.onContentChanged(model), this);
      void this.checker.refresh();
    });
    context.disposed.connect(() => {
      this.lastRuns.dispose();
      this.progress.dispose();
      Signal.clearData(this);
    });
  }

  get steps(): Step[] {
    const steps = this.checker.report?.steps ?? [];
    return steps.map((step) => againstLastRun(step, this.lastRuns.of(step)));
  }

  get needs(): Need[] {
    return this.steps.flatMap((step) => needOf(step, this.lastRuns.of(step)) ?? []);
  }

  get isMeasuring(): boolean {
    return !!this.checker.report?.steps.some((step) => step.measurement?.running);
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
    if (runtime) {
      this.lastRuns.pick(runtime);
    }
    void this.checker.refresh();
  }

  /** Make changes as one unsaved edit. */
  apply(...edits: Edit[]): void {
    const { pipeline } = this.question();
    edits.forEach(([nodeId, changes]) => change(pipeline, nodeId, changes));
    this.context.model.fromString(JSON.stringify(pipeline, null, 2));
  }

  /** Save as Ctrl+S does in the editor itself. */
  async save(): Promise<void> {
    await this.context.save();
    await this.context.createCheckpoint();
  }

  cure(needs: Need[]): void {
    this.apply(...needs.map(({ step, cure }): Edit => [step.id, cure]));
  }

  private onContentChanged(model: DocumentRegistry.IModel): void {
    const before = this.text;
    this.text = model.toString();
    void this.checker.refresh();
    // From JupyterLab 4.6 on, an editor must say so itself, and Elyra 4.1's does not.
    model.dirty ||= isEdit(before, this.text);
  }

  private onCheck({ report, error }: Checker): void {
    const isRunning = this.isMeasuring || report?.other_measurements.length;
    void (isRunning ? this.progress.start() : this.progress.stop());
    this.changed.emit();
    if (report && !error) {
      this.respell([[null, report.default], ...report.steps.map((s): [string, Step] => [s.id, s])]);
    }
  }

  /** Store as text each size that the field would show wrongly. The meaning stays: no edit. */
  private respell(steps: [string | null, Step][]): void {
    const isUnique = (id: string | null) => steps.filter((each) => each[0] === id).length === 1;
    const edits = steps
      .filter(([id, step]) => step.field_text !== null && isUnique(id))
      .map(([id, step]): Edit => [id, { size: step.field_text }]);
    if (edits.length) {
      const { dirty } = this.context.model;
      this.apply(...edits);
      this.context.model.dirty = dirty;
    }
  }
}
