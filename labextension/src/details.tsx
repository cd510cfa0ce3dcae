/** What an unfolded row shows: its findings in full, its last runs, and its measurement. */
import { Time } from '@jupyterlab/coreutils';
import React from 'react';

import { Chart, ramCaption } from './charts';
import type { Editor } from './editor';
import { sorted, wording } from './findings';
import { stopAndAdvise } from './measuring';
import { cureLabel, needOf } from './needs';
import {
  Advice,
  Changes,
  CONTAINER_DEFAULT_BYTES,
  Measurement,
  Run,
  RunState,
  Step,
  StepUsage,
} from './server';
import { described } from './words';

export const STATES: Record<RunState, string> = {
  ok: 'Passed',
  'out-of-shm': 'Ran out',
  'out-of-ram': 'Out of RAM',
  hung: 'Hung',
  failed: 'Failed',
  running: 'Running',
  lost: 'Lost',
  cached: 'From the cache',
  pending: 'Waiting',
  'not-started': 'Not started',
};

export function stateOf(run: Run): RunState {
  return run.hung ? 'hung' : run.outcome;
}

const LONG_NAME = 16; // the row may have cut it short

interface Node {
  editor: Editor;
  step: Step;
}

export function Details({ editor, step, place }: Node & { place: string }): JSX.Element {
  const usage = editor.pipeline.lastRuns.of(step);
  const need = usage?.needs_cure ? null : needOf(step, usage); // or the card has the button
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
          {wording(finding, step)}
        </p>
      ))}
      {need && (
        <footer>
          <Button onClick={() => editor.pipeline.cure([need])}>{cureLabel([need])}</Button>
        </footer>
      )}
      {usage?.runs.length === 0 && (
        <p className="elyra-shm-quiet">Last run · {withCode(usage.lines.join(' '))}</p>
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
  return (
    <section className="elyra-shm-last-run">
      <h3>
        {usage.state === stateOf(last) ? 'Last' : 'Previous'} run, {ago(last.started)}
      </h3>
      {node.editor.pipeline.lastRuns.isAwaited(node.step) && (
        <p className="elyra-shm-hint">A newer run is under way.</p>
      )}
      {last.curve.some(Boolean) && (
        <Chart
          points={last.curve}
          outcome={stateOf(last)}
          had={{ bytes: last.no_cap ? 0 : last.size_bytes, text: "that run's size" }}
          advised={usage.recommended_bytes}
        />
      )}
      <Lines {...usage} />
      {earlier.length > 0 && (
        <details>
          <summary>Earlier runs</summary>
          {earlier.map((run, index) => (
            <p key={index}>
              {ago(run.started)}: {STATES[stateOf(run)]}, {run.summary}
              {run.is_current === false && ' (before the last change)'}
            </p>
          ))}
        </details>
      )}
      <Choices {...node} advice={usage} />
    </section>
  );
}

function Measured({ result, ...node }: Node & { result: Measurement }): JSX.Element {
  return (
    <section className="elyra-shm-measurement">
      <h3>
        {result.running ? 'Measuring' : 'Measured'} on this machine
        {!result.running && result.ended && `, ${ago(result.ended)}`}
      </h3>
      {(result.running || result.points.some(Boolean)) && (
        <Chart
          points={result.points}
          had={{ bytes: CONTAINER_DEFAULT_BYTES, text: '64 MiB' }}
          advised={result.recommended_bytes}
        />
      )}
      <div role="status" aria-busy={result.running}>
        <Lines {...result} />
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
      <Choices {...node} advice={result} />
    </section>
  );
}

function Lines({ lines, advice_lines }: Partial<Advice>): JSX.Element {
  return (
    <>
      {lines?.map((line, index) => (
        <p key={index} data-advice={advice_lines?.includes(line)}>
          {withCode(line)}
        </p>
      ))}
    </>
  );
}

/** Text, with what is between backticks set as code. */
export function withCode(text: string): React.ReactNode[] {
  return text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? <code key={i}>{part}</code> : part));
}

function ago(time: string): string {
  return Time.formatHuman(new Date(time));
}

/** Apply and Fit, each for the size alone and with RAM. A label says all that its button stores. */
function Choices({ editor, step, advice }: Node & { advice: Partial<Advice> }): JSX.Element {
  const offered = (['Apply', 'Fit'] as const).flatMap((verb) => {
    const all = (verb === 'Apply' ? advice.apply : advice.fit) ?? {};
    return [{ size: all.size }, all].map((changes: Changes) => {
      return { verb, changes, text: described(changes) };
    });
  });
  const choices = offered.filter(
    ({ text }, index) => text && offered.findIndex((other) => other.text === text) === index,
  );
  return (
    <footer>
      {choices.map(({ verb, changes, text }, index) => (
        <Button
          key={text}
          look={verb === 'Fit' ? 'quiet' : index === 0 ? 'primary' : undefined}
          tip={verb === 'Fit' ? 'Trim to what it needs now. A larger job may then run out.' : ''}
          onClick={() => editor.pipeline.apply([step.id, changes])}
        >
          {verb === 'Fit' ? 'Fit to' : verb} {text}
        </Button>
      ))}
    </footer>
  );
}

export function Button(props: {
  children: React.ReactNode;
  onClick: () => unknown;
  name?: string;
  tip?: string;
  look?: 'primary' | 'quiet';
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
      data-look={props.look}
      aria-label={props.name}
      title={props.tip}
      onClick={click}
    >
      {props.children}
    </button>
  );
}
