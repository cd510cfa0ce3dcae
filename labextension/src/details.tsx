/** What an unfolded row shows: its findings in full, its last runs, and its measurement. */
import { Time } from '@jupyterlab/coreutils';
import React from 'react';

import { Chart, ramCaption } from './charts';
import type { Editor } from './editor';
import { sorted, wording } from './findings';
import { stopAndAdvise } from './measuring';
import { Changes, CONTAINER_DEFAULT_BYTES, Measurement, Step, StepUsage } from './server';

export const OUTCOMES = {
  ok: 'Passed',
  'out-of-shm': 'Ran out',
  'out-of-ram': 'Out of RAM',
  failed: 'Failed',
  running: 'Running',
  lost: 'Lost',
};

const LONG_NAME = 16; // the row may have cut it short

interface Node {
  editor: Editor;
  step: Step;
}

export function Details({ editor, step, place }: Node & { place: string }): JSX.Element {
  const usage = editor.pipeline.lastRuns.of(step);
  const facts = [
    step.name.length > LONG_NAME && step.name,
    place,
    step.note,
    ramCaption(step) && `RAM ${ramCaption(step)}`,
  ];
  return (
    <>
      <p className="elyra-shm-quiet">{facts.filter(Boolean).join(' · ')}</p>
      {sorted(step.findings).map((finding) => (
        <p key={finding.code} className={`elyra-shm-${finding.severity}`}>
          {wording(finding, !!step.filename)}
        </p>
      ))}
      {usage?.runs.length === 0 && (
        <p className="elyra-shm-quiet">Last run · {usage.lines.join(' ')}</p>
      )}
      <div className="elyra-shm-cards">
        {usage && <LastRun editor={editor} step={step} usage={usage} />}
        {step.measurement && <Measured editor={editor} step={step} result={step.measurement} />}
      </div>
    </>
  );
}

function LastRun({ usage, ...node }: Node & { usage: StepUsage }): JSX.Element | null {
  const [last, ...earlier] = usage.runs;
  if (!last) {
    return null;
  }
  const ago = (started: string): string => Time.formatHuman(new Date(started));
  return (
    <section className="elyra-shm-last-run">
      <h3>Last run, {ago(last.started)}</h3>
      <Chart
        points={last.curve}
        outcome={last.outcome}
        had={{ bytes: last.size_bytes, text: "that run's size" }}
        advised={usage.recommended_bytes}
      />
      <Lines lines={usage.lines} />
      {earlier.length > 0 && (
        <details>
          <summary>Earlier runs</summary>
          {earlier.map((run, index) => (
            <p key={index}>
              {ago(run.started)}: {OUTCOMES[run.outcome]}, {run.summary}
            </p>
          ))}
        </details>
      )}
      <Apply {...node} changes={usage.apply} />
    </section>
  );
}

function Measured({ result, ...node }: Node & { result: Measurement }): JSX.Element {
  return (
    <section className="elyra-shm-measurement">
      <h3>{result.running ? 'Measuring' : 'Measured'} on this machine</h3>
      {(result.running || result.points.some(Boolean)) && (
        <Chart
          points={result.points}
          had={{ bytes: CONTAINER_DEFAULT_BYTES, text: '64 MiB' }}
          advised={result.recommended_bytes}
        />
      )}
      <div role="status" aria-busy={result.running}>
        <Lines lines={result.lines} />
      </div>
      {result.output && (
        <div className="elyra-shm-output" tabIndex={0} aria-label="The job's last output">
          <pre>{result.output}</pre>
        </div>
      )}
      {result.running && !result.stopping && (
        <footer>
          <Button onClick={() => stopAndAdvise(node.editor.pipeline, result)}>
            Stop and advise
          </Button>
        </footer>
      )}
      <Apply {...node} changes={result.apply ?? {}} />
    </section>
  );
}

function Lines({ lines }: { lines: string[] }): JSX.Element {
  return (
    <>
      {lines.map((line, index) => (
        <p key={index} data-advice={/^(No a|A)dvice/.test(line)}>
          {line.replace('run `elyra-shm usage`', 'see Last run')}
        </p>
      ))}
    </>
  );
}

/** A button for the size alone, and one that raises RAM too. */
function Apply({ editor, step, changes }: Node & { changes: Changes }): JSX.Element {
  const { size, memory, memory_limit } = changes;
  const fields = [memory && 'request', memory_limit && 'limit'].filter(Boolean).join(' and ');
  const ram = fields && `RAM ${fields} to ${memory ?? memory_limit} GB`;
  return (
    <footer>
      {size && (
        <Button isPrimary onClick={() => editor.pipeline.apply([step.id, { size }])}>
          Apply {size}
        </Button>
      )}
      {ram && (
        <Button isPrimary={!size} onClick={() => editor.pipeline.apply([step.id, changes])}>
          {size ? `Apply, and raise ${ram}` : `Raise ${ram}`}
        </Button>
      )}
    </footer>
  );
}

export function Button(props: {
  children: React.ReactNode;
  onClick: () => unknown;
  name?: string;
  tip?: string;
  isPrimary?: boolean;
}): JSX.Element {
  const click = (event: React.MouseEvent<HTMLElement>): void => {
    event.stopPropagation();
    // The button may go, and Ctrl+S works only while the focus is in the overview.
    event.currentTarget.closest<HTMLElement>('tbody, .elyra-shm-overview')?.focus({
      preventScroll: true,
    });
    // By the second click of a double click, another button may be here.
    if (event.detail < 2) {
      props.onClick();
    }
  };
  return (
    <button
      className="elyra-shm-button"
      data-primary={props.isPrimary}
      aria-label={props.name}
      title={props.tip}
      onClick={click}
    >
      {props.children}
    </button>
  );
}
