/**
 * All that we know of Elyra's DOM; style/elyra-dom.css is its other half. If the DOM changes,
 * these find nothing, and Elyra's plain field works on.
 */
export const KEY = 'kubernetes_shared_mem_size';
export const EDITOR_FACTORY = 'Pipeline Editor';

export interface Field {
  input: HTMLInputElement;
  /** Where the note goes. */
  holder: Element;
  /** Null for the pipeline's default; undefined if the canvas does not tell. */
  nodeId: string | null | undefined;
}

/** Our fields in an editor's open forms, made fit for screen readers. */
export function fieldsIn(editor: HTMLElement): Field[] {
  return [...editor.querySelectorAll<HTMLInputElement>(`input[id$="_${KEY}_size"]`)].map(
    (input) => {
      // Elyra gives a field and its wrapper one id, so its labels name no input.
      input.setAttribute('aria-label', 'Shared memory');
      const isDefault = input.id.includes('pipeline_defaults');
      return { input, holder: input.parentElement!, nodeId: isDefault ? null : selectedId(editor) };
    },
  );
}

/** Call back whenever a form or the selection may have changed. Returns how to stop. */
export function watchEditor(editor: HTMLElement, callback: () => void): () => void {
  const observer = new MutationObserver(callback);
  observer.observe(editor, { subtree: true, childList: true, attributeFilter: ['data-selected'] });
  return () => observer.disconnect();
}

/** Call back with each "Run as Pipeline" form, and its row of CPU, GPU and RAM inputs. */
export function watchRunDialogs(callback: (form: HTMLFormElement, row: Element) => void): void {
  const whenRendered = (dialog: Element): void => {
    const look = (): void => {
      const row = dialog.querySelector('form.elyra-dialog-form .elyra-resourcesWrapper');
      if (row) {
        observer.disconnect();
        callback(row.closest('form')!, row);
      }
    };
    const observer = new MutationObserver(look);
    observer.observe(dialog, { subtree: true, childList: true });
    look();
  };
  new MutationObserver((records) => {
    for (const node of records.flatMap((record) => [...record.addedNodes])) {
      if (node instanceof Element && node.matches('.jp-Dialog')) {
        whenRendered(node);
      }
    }
  }).observe(document.body, { childList: true });
}

/** The dialog's resources, under the names that a node's parameters have. */
export function dialogResources(form: HTMLFormElement): Record<string, unknown> {
  const values = new FormData(form);
  return Object.fromEntries(['memory', 'memory_limit', 'gpu'].map((n) => [n, values.get(n)]));
}

function selectedId(editor: HTMLElement): string | undefined {
  const group = editor.querySelector('.d3-node-group > [data-selected="yes"]')?.parentElement;
  return group?.getAttribute('data-id')?.replace(/^node_grp_\d+_/, '');
}
