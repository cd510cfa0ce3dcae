/** The overview: a summary, then a row a node, problems first. */
import { MainAreaWidget } from '@jupyterlab/apputils';
import { PathExt } from '@jupyterlab/coreutils';
import { ReactWidget, tableRowsIcon, UseSignal } from '@jupyterlab/ui-components';
import React from 'react';

import { Button } from './details';
import type { Editor } from './editor';
import { plural, SEVERITIES, sorted, tally } from './findings';
import { LastRuns } from './last-runs';
import { cancel } from './measuring';
import { ranOut, Row } from './row';
import { Step } from './server';

const COLUMNS = {
  name: 'Node',
  size: 'Shared memory',
  ram: 'Against RAM',
  findings: 'Findings',
  run: 'Last run',
};
const [WARNING, NOTHING] = [SEVERITIES.indexOf('warning'), SEVERITIES.length];

export class OverviewPanel extends MainAreaWidget {
  constructor(readonly editor: Editor) {
    const view = (
      <UseSignal signal={editor.changed}>{() => <Overview editor={editor} />}</UseSignal>
    );
    super({ content: ReactWidget.create(view) });
    this.addClass('elyra-shm-panel');
    this.content.addClass('elyra-shm-overview');
    this.toolbar.hide();
    this.title.icon = tableRowsIcon;
    this.retitle();
    editor.pipeline.context.pathChanged.connect(() => this.retitle(), this);
    this.node.addEventListener('focusin', () => void editor.pipeline.checker.refresh());
    void editor.pipeline.lastRuns.poll.start();
    this.disposed.connect(() => void editor.pipeline.lastRuns.poll.stop());
  }

  private retitle(): void {
    this.title.label = `Shared memory: ${PathExt.basename(this.editor.pipeline.context.localPath)}`;
  }
}

function Overview({ editor }: { editor: Editor }): JSX.Element {
  const { report, error } = editor.pipeline.checker;
  const steps = report?.steps ?? [];
  const urgency = (step: Step): number => {
    const gravest = sorted(step.findings)[0];
    const own = gravest ? SEVERITIES.indexOf(gravest.severity) : NOTHING;
    return ranOut(editor.pipeline.lastRuns.of(step)) ? Math.min(own, WARNING) : own;
  };
  const rows = [...steps].sort((a, b) => urgency(a) - urgency(b));
  return (
    <>
      {report && <Summary editor={editor} steps={steps} />}
      {error && <p className="elyra-shm-error">{error.message}</p>}
      {report?.other_measurements.map((each) => (
        <p key={each.id} className="elyra-shm-hint">
          {each.path} is being measured too, for a node that is not in this pipeline.
          <Button name={`Cancel ${each.path}`} onClick={() => cancel(editor.pipeline, each)}>
            Cancel
          </Button>
        </p>
      ))}
      <table>
        <thead>
          <tr className="elyra-shm-row">
            {Object.entries(COLUMNS).map(([column, heading]) => (
              <th key={column} scope="col" data-column={column}>
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        {rows.map((step, index) => (
          <Row
            key={step.id}
            editor={editor}
            step={step}
            hasNamesake={steps.some((other) => other !== step && other.name === step.name)}
            position={index}
            isMostUrgent={index === 0 && urgency(step) <= WARNING}
          />
        ))}
      </table>
    </>
  );
}

function Summary({ editor, steps }: { editor: Editor; steps: Step[] }): JSX.Element {
  const counts = tally(steps);
  const short = steps.filter((step) => ranOut(editor.pipeline.lastRuns.of(step))).length;
  const sized = steps.filter((step) => step.quantity).length;
  return (
    <header>
      <h2>
        {plural(steps.length, 'node')}, {sized} with a size
      </h2>
      {counts.map(([severity, text]) => (
        <span key={severity} className="elyra-shm-tag" data-severity={severity}>
          {text}
        </span>
      ))}
      {short > 0 && (
        <span className="elyra-shm-tag" data-severity="error">
          {short} ran out
        </span>
      )}
      {editor.pipeline.context.model.dirty && (
        <Button onClick={() => editor.pipeline.context.save()}>Save pipeline</Button>
      )}
      <RunSource lastRuns={editor.pipeline.lastRuns} />
    </header>
  );
}

/** Where the last runs come from, or why there are none. */
function RunSource({ lastRuns }: { lastRuns: LastRuns }): JSX.Element {
  const usage = lastRuns.usage instanceof Error ? null : lastRuns.usage;
  const problem = lastRuns.usage instanceof Error ? lastRuns.usage.message : usage?.problem;
  const pick = (event: React.ChangeEvent<HTMLSelectElement>): void => {
    lastRuns.runtime = event.target.value;
    void lastRuns.refresh();
  };
  return (
    <div className="elyra-shm-source" aria-busy={lastRuns.isFetching}>
      {problem && <span className="elyra-shm-quiet">Last runs: {problem}</span>}
      {usage && usage.runtime_configs.length > 1 && (
        <select
          aria-label="Runtime configuration"
          value={lastRuns.runtime ?? usage.runtime_config ?? ''}
          onChange={pick}
        >
          <option value="" disabled>
            Runtime…
          </option>
          {usage.runtime_configs.map(({ name, display_name }) => (
            <option key={name} value={name}>
              {display_name}
            </option>
          ))}
        </select>
      )}
      <Button onClick={() => lastRuns.refresh()}>Refresh runs</Button>
    </div>
  );
}
