/** Our part of the editor's Run and Export dialogs. */
import { runsLocally } from './elyra-dom';
import { addSection, showOffer } from './offer';
import { OpenPipeline } from './open-pipeline';
import { Edit } from './pipeline';

const DONE = 'Done. Save the pipeline afterwards to keep it.';

/**
 * Offer the cures. Returns the edits that the user accepts, as a list that grows: Elyra has read
 * the pipeline before it opens the dialog, so they must be added to what it sends.
 */
export function extendPipelineDialog(dialog: Element, pipeline: OpenPipeline): Edit[] {
  const accepted: Edit[] = [];
  const section = addSection(dialog);
  const show = (): void => {
    if (!dialog.isConnected) {
      pipeline.changed.disconnect(show);
      return;
    }
    section.hidden = runsLocally(dialog);
    const needs = pipeline.needs.filter(({ step }) => !accepted.some(([id]) => id === step.id));
    if (needs.length || !accepted.length) {
      showOffer(section, needs, () => accept(), DONE);
    }
  };
  const accept = (): void => {
    const { needs } = pipeline;
    accepted.push(...needs.map(({ step, cure }): Edit => [step.id, cure]));
    pipeline.cure(needs);
  };
  pipeline.changed.connect(show);
  dialog.addEventListener('change', show);
  show();
  void pipeline.checker.refresh().then(() => pipeline.lastRuns.refresh());
  return accepted;
}
