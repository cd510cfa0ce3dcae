/** The section of a Run or Export dialog that offers to cure steps before they fail. */
import { button, element, fill } from '../elements';
import type { Action, Offer } from '../replies';
import { namedLine } from './section';

/** Show the offer with its one button, which calls `accept` and gives way to the text `done`. */
export function showOffer(
  section: HTMLElement,
  offer: Offer | null,
  accept: (cure: Action) => void,
  done: string,
): void {
  if (!offer) {
    fill(section, []);
    return;
  }
  // The lines stay, so that the dialog's buttons do not move under the pointer.
  const lines = element('div', {}, ...offer.lines.map(namedLine));
  const footer = element('footer', {});
  const cureButton = button(offer.cure.label, () => {
    section.closest('.jp-Dialog')?.querySelector<HTMLElement>('.jp-mod-accept')?.focus();
    footer.replaceChildren(done);
    section.dataset.severity = 'done';
    accept(offer.cure);
  });
  // A button that looks the same and stores something else must still be replaced.
  cureButton.value = JSON.stringify(offer.cure.changes);
  footer.append(cureButton);
  section.dataset.severity = 'warning';
  fill(section, [lines, footer]);
}
