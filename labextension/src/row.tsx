/** A node's line in the overview, which unfolds into its details. */
import { caretRightIcon } from '@jupyterlab/ui-components';
import React, { useEffect, useRef, useState } from 'react';

import { Bar, Curve } from './charts';
import { Button, Details, OUTCOMES } from './details';
import type { Editor } from './editor';
import { selectNode } from './elyra-dom';
import { sorted, title } from './findings';
import { cancel, measure } from './measuring';
import { Step, StepUsage } from './server';

const SOURCES = { node: '', pipeline: 'pipeline default', site: 'site default' };

/** Whether the step's last run lacked shared memory or RAM. */
export function ranOut(usage: StepUsage | undefined): boolean {
  return !!usage?.runs[0]?.outcome.startsWith('out-of-');
}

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
  const awaitsSize = step.quantity === 'auto' && !!usage?.apply.size;
  const isOpen = wantsOpen ?? (props.isMostUrgent || awaitsSize || !!step.measurement);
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
          {step.outcome.split(' (')[0]} <small>{step.source && SOURCES[step.source]}</small>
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
        <td data-column="run">{usage && <RunInBrief usage={usage} />}</td>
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

function RunInBrief({ usage }: { usage: StepUsage }): JSX.Element | null {
  const [run] = usage.runs;
  if (!run) {
    return null;
  }
  return (
    <>
      <Curve points={run.curve} outcome={run.outcome} />
      <span title={usage.note ?? ''}>
        {run.outcome === 'ok' ? usage.brief : <b>{OUTCOMES[run.outcome]}</b>}
      </span>
    </>
  );
}
