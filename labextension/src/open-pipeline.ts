/** An open pipeline file and what the server says of it. All its views share one. */
import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { DocumentRegistry, IDocumentWidget } from '@jupyterlab/docregistry';
import { Signal } from '@lumino/signaling';

import { ClusterRuns } from './following/cluster-runs';
import { LatestReply } from './latest-reply';
import { applyAction, isEdit, PipelineDocument, storeSize } from './pipeline';
import type { Action, Report, Row } from './replies';
import { ask, Question } from './server';

const WHILE_MEASURING_MS = 1000;
// For times such as "2 minutes ago", and for files that are changed outside JupyterLab.
const WHILE_IN_SIGHT_MS = 5000;

export class OpenPipeline {
  /** Emits when anything that we show has changed. */
  readonly changed = new Signal<this, void>(this);
  /** Emits when the user turns to the field or opens the overview. */
  readonly attended = new Signal<this, void>(this);
  readonly check: LatestReply<Report>;
  readonly runs: ClusterRuns;
  readonly shell: JupyterFrontEnd.IShell;

  private isLocal = false;
  private text = '';
  /** The path under which the server knows its runs and measurements. */
  private path: string;

  constructor(
    app: JupyterFrontEnd,
    readonly context: DocumentRegistry.Context,
    isInSight: () => boolean,
  ) {
    const question = (): Question => this.question();
    this.shell = app.shell;
    this.path = context.localPath;
    this.check = new LatestReply('check', question, isInSight);
    this.runs = new ClusterRuns(question, () => this.path);

    this.check.changed.connect(() => this.onCheck(), this);
    this.runs.asked.connect(() => this.check.refresh(), this);
    this.runs.reading.changed.connect(() => this.check.refresh(), this);
    context.model.stateChanged.connect(() => this.changed.emit(), this);
    context.pathChanged.connect(() => void this.onRenamed(), this);
    // Hints and advice depend on the nodes' files.
    app.serviceManager.contents.fileChanged.connect(() => this.check.refresh(), this);
    void context.ready.then(() => this.onReady());
    context.disposed.connect(() => this.dispose());
  }

  row(nodeId: string | undefined): Row | undefined {
    return this.check.reply?.rows.find(({ id }) => id === nodeId);
  }

  /** Throws while the file is empty or not JSON, which Elyra reports. */
  question(): Question {
    return {
      path: this.path,
      pipeline: this.document(),
      runtime_config: this.runs.runtime,
      is_local: this.isLocal,
    };
  }

  /** From now on, speak of this runtime configuration; null is a run on this machine. */
  ranOn(runtime: string | null): void {
    this.isLocal = runtime === null;
    if (runtime) {
      this.runs.pick(runtime);
    }
    this.check.refresh();
  }

  /** Make an action's changes as one unsaved edit. */
  apply(action: Action): void {
    const document = this.document();
    applyAction(document, action);
    this.store(document);
  }

  /** Save as Ctrl+S does in the editor itself. */
  async save(): Promise<void> {
    await this.context.save();
    await this.context.createCheckpoint();
  }

  /** The open document at this path, if it has unsaved edits. */
  unsavedFile(path: string): DocumentRegistry.Context | undefined {
    const widgets = [...this.shell.widgets('main')] as Partial<Pick<IDocumentWidget, 'context'>>[];
    const contexts = widgets.map(({ context }) => context);
    return contexts.find((context) => context?.localPath === path && context.model.dirty);
  }

  private document(): PipelineDocument {
    return JSON.parse(this.context.model.toString()) as PipelineDocument;
  }

  private store(document: PipelineDocument): void {
    this.context.model.fromString(JSON.stringify(document, null, 2));
  }

  private onReady(): void {
    this.text = this.context.model.toString();
    this.context.model.contentChanged.connect(() => this.onContentChanged(), this);
    this.check.refresh();
    this.runs.refresh();
  }

  private onContentChanged(): void {
    const { model } = this.context;
    const before = this.text;
    this.text = model.toString();
    this.check.refresh();
    // From JupyterLab 4.6 on, an editor must say so itself, and Elyra 4.1's does not.
    if (!model.dirty && isEdit(before, this.text)) {
      model.dirty = true;
    }
  }

  private async onRenamed(): Promise<void> {
    const oldPath = this.path;
    const newPath = this.context.localPath;
    await ask('POST', 'renamed', { old_path: oldPath, path: newPath });
    this.path = newPath;
    this.runs.onRenamed(oldPath);
    this.check.refresh();
  }

  private onCheck(): void {
    const { reply: report, error } = this.check;
    this.check.repeatEvery(report && isMeasuring(report) ? WHILE_MEASURING_MS : WHILE_IN_SIGHT_MS);
    this.changed.emit();
    if (!report || error) {
      return;
    }
    this.respell(report);
    const { reading } = this.runs;
    if (!report.has_read_runs && !reading.isRefreshing && !reading.error) {
      this.runs.refresh(); // the file was empty until now, or the server was restarted
    }
  }

  /** Store as text each size that the field would show wrongly. The meaning stays: no edit. */
  private respell(report: Report): void {
    const fields = [{ id: null, field: report.default }, ...report.rows];
    const misspelled = fields.filter(({ field }) => field.new_text !== null);
    if (misspelled.length === 0) {
      return;
    }
    const document = this.document();
    for (const { id, field } of misspelled) {
      storeSize(document, id, field.new_text!);
    }
    const { dirty } = this.context.model;
    this.store(document);
    this.context.model.dirty = dirty;
  }

  private dispose(): void {
    this.check.dispose();
    this.runs.dispose();
    Signal.clearData(this);
  }
}

function isMeasuring({ rows, other_measurements }: Report): boolean {
  return other_measurements.length > 0 || rows.some((row) => row.measurement?.is_running);
}
