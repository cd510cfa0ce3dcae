/** A node's line in the overview, which unfolds into its details. */
import { caretRightIcon } from '@jupyterlab/ui-components';
import React, { useEffect, useRef, useState } from 'react';

import type { Editor } from '../editor';
import { selectNode } from '../elyra-dom';
import type { LastRun, Row } from '../replies';
import { Curve, SizeBar } from './charts';
import { Details } from './details';
import { cancel, measure } from './measuring';
import { Button, Name, Tag } from './parts';

const COLUMNS = 6;

export function NodeRow(props: { editor: Editor; row: Row; position: number }): JSX.Element {
  const { editor, row, position } = props;
  const { pipeline } = editor;
  const [wantsOpen, setOpen] = useState<boolean>();
  const isMostUrgent = position === 0 && row.is_urgent;
  const isOpen = wantsOpen ?? (isMostUrgent || !!row.measurement);
  const runningId = row.measurement?.is_running ? row.measurement.id : null;

  // Keep the row in sight when Apply moves it down the list, and when its measurement starts.
  const body = useRef<HTMLTableSectionElement>(null);
  useEffect(() => {
    if (runningId || body.current?.contains(document.activeElement)) {
      body.current?.scrollIntoView({ block: 'nearest' });
    }
  }, [position, runningId]);

  const toggle = (): void => {
    setOpen(!isOpen);
    selectNode(editor.widget.node, row.id);
  };
  const startOrCancel = (): Promise<void> => {
    setOpen(true);
    return runningId ? cancel(pipeline, runningId) : measure(pipeline, row.id);
  };
  const verb = runningId ? 'Cancel' : 'Measure';
  const tip = runningId ? '' : `Run ${row.path} on this machine, and watch its memory`;
  return (
    <tbody ref={body} tabIndex={-1} data-open={isOpen} aria-current={row.id === editor.selectedId}>
      <tr className="elyra-shm-row" onClick={toggle}>
        <th scope="row" data-column="name">
          <button aria-expanded={isOpen} aria-label={row.name} title={row.name}>
            <caretRightIcon.react tag="span" />
            <Name name={row.name} />
          </button>
          {row.has_namesake && <small title={row.place}>{row.place}</small>}
        </th>
        <Cells row={row} />
        <td data-column="action">
          {row.path && (
            <Button name={`${verb} ${row.name}`} tip={tip} onClick={startOrCancel}>
              {verb}
            </Button>
          )}
        </td>
      </tr>
      {isOpen && (
        <tr onClickCapture={() => setOpen(true)}>
          <td colSpan={COLUMNS} className="elyra-shm-details">
            <Details pipeline={pipeline} row={row} />
          </td>
        </tr>
      )}
    </tbody>
  );
}

function Cells({ row }: { row: Row }): JSX.Element {
  const { size, ram, last_run } = row;
  const [gravest, ...others] = row.tags;
  return (
    <>
      <td data-column="size" data-mounted={size.is_mounted} title={size.full}>
        <span>
          {size.brief} <small>{size.source}</small>
        </span>
        {size.bar && <SizeBar bar={size.bar} />}
      </td>
      <td data-column="ram">
        {ram && <span title={ram.text}>{ram.text}</span>}
        {ram?.idle && <b>{ram.idle}</b>}
      </td>
      <td data-column="findings">
        {gravest && <Tag tag={gravest} />}
        {others.length > 0 && <small>+{others.length}</small>}
      </td>
      <td data-column="run" data-state={last_run?.state} title={last_run?.tip}>
        {last_run && <RunInBrief run={last_run} />}
      </td>
    </>
  );
}

function RunInBrief({ run }: { run: LastRun }): JSX.Element {
  return (
    <>
      {run.curve && <Curve chart={run.curve} />}
      <span>
        {run.is_failure ? <b>{run.label}</b> : run.label} <small>{run.detail}</small>
      </span>
    </>
  );
}
