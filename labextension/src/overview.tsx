/** The overview: a summary, then a row a node, problems first. */
import { MainAreaWidget } from '@jupyterlab/apputils';
import { PathExt } from '@jupyterlab/coreutils';
import { ReactWidget, tableRowsIcon, UseSignal } from '@jupyterlab/ui-components';
import React from 'react';

import { Button, withCode } from './details';
import type { Editor } from './editor';
import { SEVERITIES, sorted, tally } from './findings';
import { LastRuns } from './last-runs';
import { cancel } from './measuring';
import { needOf, shortageOf } from './needs';
import { Row } from './row';
import { Step } from './server';
import { plural } from './words';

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
    void editor.pipeline.lastRuns.refresh();
  }

  /** The file's name comes first, as a narrow tab cuts off the end. */
  private retitle(): void {
    const path = this.editor.pipeline.context.localPath;
    this.title.label = `${PathExt.basename(path)}: shared memory`;
    this.title.caption = `Shared memory of ${path}`;
  }
}

function Overview({ editor }: { editor: Editor }): JSX.Element {
  const { checker, lastRuns, steps } = editor.pipeline;
  const { report, error } = checker;
  const urgency = (step: Step): number => {
    const gravest = sorted(step.findings)[0];
    const own = gravest ? SEVERITIES.indexOf(gravest.severity) : NOTHING;
    const usage = lastRuns.of(step);
    // What ran out comes after errors, and before warnings.
    const rank = shortageOf(usage) ? WARNING - 0.5 : needOf(step, usage) ? WARNING : NOTHING;
    return Math.min(own, rank);
  };
  // A column with nothing in it has no heading, and so takes no room.
  const headings = {
    name: 'Node',
    size: 'Shared memory',
    ram: steps.some((step) => step.request ?? step.limit) && 'Against RAM',
    findings: steps.some((step) => step.findings.length) && 'Findings',
    run: (lastRuns.followed || steps.some((step) => lastRuns.of(step)?.state)) && 'Last run',
  };
  const rows = [...steps].sort((a, b) => urgency(a) - urgency(b));
  return (
    <>
      {report && <Summary editor={editor} steps={steps} />}
      {error && <p className="elyra-shm-error">{error.message}</p>}
      <RunProblems lastRuns={lastRuns} />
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
            {Object.entries(headings).map(([column, heading]) => (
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
  const short = steps.filter((step) => shortageOf(editor.pipeline.lastRuns.of(step))).length;
  const sized = steps.filter((step) => step.quantity).length;
  return (
    <header>
      <h2>{editor.pipeline.context.localPath}</h2>
      <span>
        {plural(steps.length, 'node')}, {sized} with a size
      </span>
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
        <Button onClick={() => editor.pipeline.save()}>Save pipeline</Button>
      )}
      <RunSource lastRuns={editor.pipeline.lastRuns} />
    </header>
  );
}

/** Where the last runs come from. */
function RunSource({ lastRuns }: { lastRuns: LastRuns }): JSX.Element {
  const { usage } = lastRuns;
  return (
    <div className="elyra-shm-source" aria-busy={lastRuns.isFetching}>
      {lastRuns.followed && <span className="elyra-shm-quiet">A run is under way</span>}
      {usage && usage.runtime_configs.length > 1 && (
        <select
          aria-label="Runtime configuration"
          value={lastRuns.runtime ?? usage.runtime_config ?? ''}
          onChange={(event) => lastRuns.pick(event.target.value)}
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

/** Why the last runs, or parts of them, are missing. */
function RunProblems({ lastRuns: { usage, error } }: { lastRuns: LastRuns }): JSX.Element {
  const problem = error?.message ?? usage?.problem;
  const isFault = error ?? usage?.runtime_config; // or no runtime has been chosen yet
  return (
    <>
      {problem && (
        <p className={isFault ? 'elyra-shm-warning' : 'elyra-shm-hint'}>
          Last runs: {withCode(problem)}
        </p>
      )}
      {usage?.notes.map((note) => (
        <p key={note} className="elyra-shm-hint">
          {withCode(note)}
        </p>
      ))}
    </>
  );
}
