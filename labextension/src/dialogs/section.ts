/** Our sections of Elyra's dialogs. */
import { element } from '../elements';
import type { NamedLine } from '../replies';

/** An empty section above a dialog's buttons. It takes no room until it is filled. */
export function addSection(dialog: Element): HTMLElement {
  const section = element('section', { className: 'elyra-shm-section', role: 'status' });
  dialog.querySelector('.jp-Dialog-footer')?.before(section);
  return section;
}

export function namedLine({ name, text }: NamedLine): HTMLElement {
  return element('p', {}, element('b', {}, name), text);
}

/** JupyterLab's dialogs swallow Enter on any button but their own. */
export function passEnterToSections(): void {
  const onKey = (event: KeyboardEvent): void => {
    const target = event.target as HTMLElement;
    if (event.key === 'Enter' && target.matches?.('.elyra-shm-section button')) {
      event.preventDefault();
      event.stopPropagation();
      target.click();
    }
  };
  document.addEventListener('keydown', onKey, { capture: true });
}
