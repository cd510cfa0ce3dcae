/** A node's line in the overview, which unfolds into its details. */
import { caretRightIcon } from '@jupyterlab/ui-components';
import React, { useEffect, useRef, useState } from 'react';

import { Bar, Curve } from './charts';
import { Button, Details, stateOf, STATES } from './details';
import type { Editor } from './editor';
import { selectNode } from './elyra-dom';
import { sorted, title } from './findings';
import { cancel, measure } from './measuring';
import { Step, StepUsage } from './server';

const SOURCES = { node: '', pipeline: 'pipeline default', site: 'site default' };

export function Row(props: {
  editor: Editor;
  step: Step;
  hasNamesake: boolean;
  isMostUrgent: boolean;
  position: number;
}): JSX.Element {
  const { editor, step } = props;
  const [wantsOpen, setOpen] = useState<boolean>();
  const usage = editor.pipeline.lastRuns.of(step);
  const isOpen = wantsOpen ?? (props.isMostUrgent || !!step.measurement);
  const place = [step.filename, step.supernode && `in ${step.supernode}`].join(' ').trim();
  const [gravest, ...others] = sorted(step.findings);
  const running = step.measurement?.running ? step.measurement : null;
  const action = running ? 'Cancel' : 'Measure';

  // Keep the row in sight when Apply moves it down the list, and when its measurement starts.
  const body = useRef<HTMLTableSectionElement>(null);
  useEffect(() => {
    if (running || body.current?.contains(document.activeElement)) {
      body.current?.scrollIntoView({ block: 'nearest' });
    }
  }, [props.position, running?.id]);

  const toggle = (): void => {
    setOpen(!isOpen);
    selectNode(editor.widget.node, step.id);
  };
  const act = (): Promise<void> => {
    setOpen(true);
    return running ? cancel(editor.pipeline, running) : measure(editor.pipeline, step);
  };
  return (
    <tbody ref={body} tabIndex={-1} data-open={isOpen} aria-current={step.id === editor.selectedId}>
      <tr className="elyra-shm-row" onClick={toggle}>
        <th scope="row" data-column="name">
          <button aria-expanded={isOpen} title={step.name}>
            <caretRightIcon.react tag="span" />
            <span>{step.name}</span>
          </button>
          {props.hasNamesake && <small title={place}>{place}</small>}
        </th>
        <td data-column="size" data-mounted={!!step.quantity} title={step.outcome}>
          {step.brief} <small>{step.source && SOURCES[step.source]}</small>
        </td>
        <td data-column="ram">
          <Bar step={step} />
        </td>
        <td data-column="findings">
          {gravest && (
            <span className="elyra-shm-tag" data-severity={gravest.severity}>
              {title(gravest)}
            </span>
          )}
          {others.length > 0 && <small>+{others.length}</small>}
        </td>
        <td data-column="run">
          {usage && (
            <RunInBrief usage={usage} isAwaited={editor.pipeline.lastRuns.isAwaited(step)} />
          )}
        </td>
        <td data-column="action">
          {step.filename && (
            <Button
              name={`${action} ${step.name}`}
              tip={running ? '' : `Run ${step.filename} on this machine, and watch its memory`}
              onClick={act}
            >
              {action}
            </Button>
          )}
        </td>
      </tr>
      {isOpen && (
        <tr onClickCapture={() => setOpen(true)}>
          <td colSpan={6} className="elyra-shm-details">
            <Details editor={editor} step={step} place={place} />
          </td>
        </tr>
      )}
    </tbody>
  );
}

function RunInBrief({ usage, isAwaited }: { usage: StepUsage; isAwaited: boolean }): JSX.Element {
  const { state, note, brief, runs } = usage;
  if (isAwaited) {
    return <span>{runs.length ? 'Newer run under way' : 'Run under way'}</span>;
  }
  const isGuess = state === 'out-of-shm' && usage.certain === false;
  return (
    <>
      {runs[0]?.curve.some(Boolean) && stateOf(runs[0]) === state && (
        <Curve points={runs[0].curve} outcome={state ?? ''} />
      )}
      {state && (
        <span title={note ?? ''}>
          {state === 'ok' && brief ? brief : <b>{isGuess ? 'Probably ran out' : STATES[state]}</b>}
        </span>
      )}
    </>
  );
}
