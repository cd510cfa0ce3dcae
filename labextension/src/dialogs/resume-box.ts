/** The Run dialog's box that leaves out the steps which passed in the failed run before. */
import { element } from '../elements';
import type { Resume } from '../replies';
import { addSection } from './section';

export class ResumeBox {
  private resume: Resume | null = null;
  private readonly section: HTMLElement;
  private readonly box = element('input', { type: 'checkbox', id: 'elyra-shm-resume' });
  private readonly label = element('label', { htmlFor: this.box.id });
  private readonly names = element('p', { className: 'elyra-shm-quiet' });

  constructor(dialog: Element) {
    this.section = addSection(dialog);
    this.section.classList.add('elyra-shm-resume');
    this.section.hidden = true;
    this.section.append(this.box, this.label, this.names);
  }

  /** The run to go on from, if the box shows and is ticked. */
  get chosenRun(): string | undefined {
    return this.box.checked ? this.resume?.run : undefined;
  }

  show(resume: Resume | null): void {
    this.resume = resume;
    this.section.hidden = !resume;
    this.label.textContent = resume?.label ?? '';
    this.names.textContent = resume?.names ?? '';
  }
}
