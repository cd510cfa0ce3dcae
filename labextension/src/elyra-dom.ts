/**
 * All that we know of Elyra's page; style/elyra-dom.css is its other half. If the page changes,
 * these find nothing, and Elyra's plain field works on.
 */
import type { PipelineDocument, Values } from './pipeline';

export const KEY = 'kubernetes_shared_mem_size';
export const EDITOR_FACTORY = 'Pipeline Editor';

const FIELD = `input[id$="_${KEY}_size"]`;
const RAM_FIELDS = 'input:is([id$="_parameters_memory"], [id$="_parameters_memory_limit"])';

export interface ShownField {
  input: HTMLInputElement;
  /** Null for the pipeline's default; undefined if the canvas does not tell. */
  nodeId: string | null | undefined;
}

/** The part of Elyra's canvas controller that we use. */
interface Canvas {
  getSelectedNodes(): { id: string }[];
  getPipelineFlow(): PipelineDocument;
  updateProperties(nodeId: string, appData: Values): void;
  getCurrentPipelineId(): string;
  findNodeParentPipeline(nodeId: string): { id: string } | undefined;
  setSelections(nodeIds: string[], pipelineId: string): void;
  getZoomToReveal(nodeIds: string[]): object | null;
  zoomTo(zoom: object): void;
  toolbarActionHandler(action: string): void;
}

interface ReactFiber {
  return: ReactFiber | null;
  memoizedProps?: { canvasController?: Canvas };
}

/** Our field in an editor's open form, made fit for screen readers. */
export function fieldIn(editor: HTMLElement): ShownField | null {
  const input = editor.querySelector<HTMLInputElement>(FIELD);
  if (!input) {
    return null;
  }
  // Elyra gives a field and its wrapper one id, so its labels name no input.
  input.setAttribute('aria-label', 'Shared memory');
  const isDefault = input.id.includes('pipeline_defaults');
  return { input, nodeId: isDefault ? null : selectedNode(editor) };
}

/** Keep Enter in the memory fields from pressing the form's first button: Browse, or Remove. */
export function disarmEnter(editor: HTMLElement): void {
  editor.addEventListener('keydown', (event) => {
    if (event.key === 'Enter' && (event.target as Element).matches(`${FIELD}, ${RAM_FIELDS}`)) {
      event.preventDefault();
    }
  });
}

/** Call back whenever a form or the selection may have changed. Returns how to stop. */
export function watchEditor(editor: HTMLElement, callback: () => void): () => void {
  const observer = new MutationObserver(callback);
  observer.observe(editor, { subtree: true, childList: true, attributeFilter: ['data-selected'] });
  return () => observer.disconnect();
}

export function selectedNode(editor: HTMLElement): string | undefined {
  return canvasOf(editor)?.getSelectedNodes()[0]?.id;
}

/** Select a node, even one in a closed supernode, and bring it into view if it is drawn. */
export function selectNode(editor: HTMLElement, nodeId: string): void {
  const canvas = canvasOf(editor);
  const parent = canvas?.findNodeParentPipeline(nodeId);
  if (!canvas || !parent) {
    return;
  }
  canvas.setSelections([nodeId], parent.id);
  const isDrawn = parent.id === canvas.getCurrentPipelineId();
  const zoom = isDrawn ? canvas.getZoomToReveal([nodeId]) : null;
  if (zoom) {
    canvas.zoomTo(zoom);
  }
}

/** Press the editor's Run button. */
export function openRunDialog(editor: HTMLElement): void {
  canvasOf(editor)?.toolbarActionHandler('run');
}

/** Call back with each dialog that opens. Returns how to stop. */
export function whenDialogOpens(callback: (dialog: Element) => unknown): () => void {
  const observer = new MutationObserver((records) => {
    for (const node of records.flatMap((record) => [...record.addedNodes])) {
      if (node instanceof Element && node.matches('.jp-Dialog')) {
        callback(node);
      }
    }
  });
  observer.observe(document.body, { childList: true });
  return () => observer.disconnect();
}

export function watchSubmitDialogs(callbacks: {
  /** The editor's Run or Export. */
  ofPipeline(dialog: Element): void;
  /** "Run as Pipeline", with its row of CPU, GPU and RAM inputs. */
  ofFile(dialog: Element, resources: Element): void;
}): void {
  whenDialogOpens((dialog) => {
    // React may draw the form a moment after the dialog opens.
    const look = (): void => {
      const form = dialog.querySelector('form.elyra-dialog-form');
      const resources = form?.querySelector('.elyra-resourcesWrapper');
      if (resources) {
        observer.disconnect();
        callbacks.ofFile(dialog, resources);
      } else if (form?.querySelector('#pipeline_name, #export_name')) {
        observer.disconnect();
        callbacks.ofPipeline(dialog);
      }
    };
    const observer = new MutationObserver(look);
    observer.observe(dialog, { subtree: true, childList: true });
    look();
  });
}

/** Whether an editor's dialog is that of Run, and not of Export. */
export function isRunDialog(dialog: Element): boolean {
  return !dialog.querySelector('#export_name');
}

export function chosenRuntime(dialog: Element): string | undefined {
  return dialog.querySelector<HTMLSelectElement>('#runtime_config')?.value;
}

export function runsLocally(dialog: Element): boolean {
  return dialog.querySelector<HTMLSelectElement>('#runtime_platform')?.value === '__elyra_local__';
}

/** What the "Run as Pipeline" form holds, under the names that a node's parameters have. */
export function dialogParameters(form: HTMLFormElement): Record<string, unknown> {
  const values = new FormData(form);
  const names = ['memory', 'memory_limit', 'gpu'];
  return Object.fromEntries(names.map((name) => [name, values.get(name)]));
}

/** Elyra does not expose its canvas controller, but passes it to the canvas's React component. */
export function canvasOf(editor: HTMLElement): Canvas | undefined {
  const properties = Object.entries(editor.querySelector('.common-canvas') ?? {});
  let fiber = properties.find(([key]) => key.startsWith('__reactFiber'))?.[1] as ReactFiber | null;
  while (fiber && !fiber.memoizedProps?.canvasController) {
    fiber = fiber.return;
  }
  return fiber?.memoizedProps?.canvasController;
}
