/** Our part of the editor's Run and Export dialogs. */
import { chosenRuntime, isRunDialog, runsLocally } from '../elyra-dom';
import type { OpenPipeline } from '../open-pipeline';
import type { Action } from '../replies';
import { showOffer } from './offer';
import { ResumeBox } from './resume-box';
import { addSection } from './section';
import type { Origin } from './submissions';

const DONE = 'Done. Save the pipeline afterwards to keep it.';

/** Offer the cures, and to go on from a failed step. Returns what the user then chooses. */
export function extendPipelineDialog(dialog: Element, pipeline: OpenPipeline): Origin {
  const section = addSection(dialog);
  const resumeBox = isRunDialog(dialog) ? new ResumeBox(dialog) : undefined;
  const accepted: Action[] = [];
  const accept = (cure: Action): void => {
    accepted.push(cure);
    pipeline.apply(cure);
  };
  const show = (): void => {
    if (!dialog.isConnected) {
      pipeline.changed.disconnect(show);
      return;
    }
    const { offer = null, resume = null } = pipeline.check.reply ?? {};
    const isLocal = runsLocally(dialog);
    section.hidden = isLocal;
    const isNewOffer = offer && accepted.every((cure) => !storeTheSame(cure, offer.cure));
    if (accepted.length === 0 || isNewOffer) {
      showOffer(section, offer, accept, DONE);
    }
    const isSameCluster = !isLocal && resume?.runtime === chosenRuntime(dialog);
    resumeBox?.show(isSameCluster ? resume : null);
  };
  pipeline.changed.connect(show);
  // Elyra redraws its list of runtime configurations after the change of platform.
  dialog.addEventListener('change', () => setTimeout(show));
  show();
  pipeline.runs.refresh();
  return { pipeline, accepted, runToResume: () => resumeBox?.chosenRun };
}

function storeTheSame(first: Action, second: Action): boolean {
  return JSON.stringify(first.changes) === JSON.stringify(second.changes);
}
