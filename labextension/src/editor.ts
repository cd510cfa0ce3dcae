/** One open pipeline editor: keeps the notes under its fields true. */
import { DocumentRegistry, IDocumentWidget } from '@jupyterlab/docregistry';

import { Checker } from './checker';
import { Field, fieldsIn, watchEditor } from './elyra-dom';
import { showNote } from './note';
import { PipelineDocument, setSize } from './pipeline';
import { enter, Typing } from './typing';

export class Editor {
  readonly checker = new Checker(() => this.request());

  private readonly typing: Typing;
  private readonly stopWatching: () => void;

  constructor(
    readonly widget: IDocumentWidget,
    private readonly context: DocumentRegistry.Context,
  ) {
    this.typing = new Typing(widget.node, this.fields, this.checker.refresh);
    this.stopWatching = watchEditor(widget.node, this.showNotes);
    this.checker.changed.connect(this.showNotes);
    context.model.contentChanged.connect(this.checker.refresh);
    // The nodes' scripts may have changed while the user was elsewhere.
    widget.node.addEventListener('focusin', this.checker.refresh);
    void context.ready.then(this.checker.refresh);
  }

  /** The pipeline as it is now, saved or not. */
  request(): { path: string; pipeline: PipelineDocument } {
    const pipeline = JSON.parse(this.context.model.toString()) as PipelineDocument;
    const { held } = this.typing;
    if (held?.nodeId !== undefined) {
      setSize(pipeline, held.nodeId, held.text);
    }
    return { path: this.context.localPath, pipeline };
  }

  /** Store a node's size, as an unsaved edit. */
  apply(nodeId: string, size: string): void {
    const field = this.fields().find((each) => each.nodeId === nodeId);
    if (field) {
      // An open form does not follow the document, and its next edit would undo ours.
      enter(field.input, size);
    } else {
      const { pipeline } = this.request();
      setSize(pipeline, nodeId, size);
      this.context.model.fromString(JSON.stringify(pipeline, null, 2));
    }
    this.context.model.dirty = true;
  }

  dispose(): void {
    this.typing.dispose();
    this.stopWatching();
    this.context.model.contentChanged.disconnect(this.checker.refresh);
  }

  private readonly fields = (): Field[] => fieldsIn(this.widget.node);

  private readonly showNotes = (): void => {
    for (const { input, holder, nodeId } of this.fields()) {
      showNote(holder, input, this.checker.result, (report) =>
        nodeId === null ? report.default : report.steps.find((step) => step.id === nodeId),
      );
    }
  };
}
