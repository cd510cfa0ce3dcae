/** The section of a Run or Export dialog that offers to cure steps before they fail. */
import { button, element, fill } from './elements';
import { cureLabel, Need } from './needs';
import { described, plural } from './words';

const MOST_LINES = 5;

/** An empty section above a dialog's buttons. It takes no room until it is filled. */
export function addSection(dialog: Element): HTMLElement {
  const section = element('section', { className: 'elyra-shm-section', role: 'status' });
  dialog.querySelector('.jp-Dialog-footer')?.before(section);
  return section;
}

/** Show the needs with one button, which calls `accept` and gives way to the text `done`. */
export function showOffer(
  section: HTMLElement,
  needs: Need[],
  accept: () => void,
  done: string,
): void {
  const isOneCure = new Set(needs.map(({ cure }) => described(cure))).size === 1;
  const lines = needs.slice(0, MOST_LINES).map(({ step, reason, cure }) => {
    const gets = isOneCure ? '' : ` It gets ${described(cure)}.`;
    return element('p', {}, element('b', {}, step.name), ` ${reason}.${gets}`);
  });
  if (needs.length > MOST_LINES) {
    lines.push(element('p', {}, `And ${plural(needs.length - MOST_LINES, 'more step')}.`));
  }
  // The lines stay, so that the dialog's buttons do not move under the pointer.
  const footer = element('footer', {});
  footer.append(
    button(cureLabel(needs), () => {
      section.closest('.jp-Dialog')?.querySelector<HTMLElement>('.jp-mod-accept')?.focus();
      footer.replaceChildren(done);
      section.dataset.severity = 'done';
      accept();
    }),
  );
  section.dataset.severity = 'warning';
  fill(section, needs.length ? [...lines, footer] : []);
}

/** JupyterLab's dialogs swallow Enter on any button but their own. */
export function passEnterToOffers(): void {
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
