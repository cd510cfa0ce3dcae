/** The overview: a row a node, with its shared memory against its RAM. */
import { ReactWidget, UseSignal } from '@jupyterlab/ui-components';
import React from 'react';

import { Editor } from './editor';
import { Amount, Step } from './server';

const CONTAINER_DEFAULT_BYTES = 64 * 2 ** 20;
const SOURCES = { node: 'Node', pipeline: 'Pipeline default', site: 'Site default' };

export function createOverview(editor: Editor): ReactWidget {
  const widget = ReactWidget.create(
    <UseSignal signal={editor.checker.changed}>{() => <Overview editor={editor} />}</UseSignal>,
  );
  widget.addClass('elyra-shm-overview');
  return widget;
}

function Overview({ editor }: { editor: Editor }): JSX.Element {
  const report = editor.checker.result;
  if (report instanceof Error) {
    return <p className="elyra-shm-error">{report.message}</p>;
  }
  if (!report?.steps.length) {
    return <p>This pipeline has no nodes yet.</p>;
  }
  return (
    <table>
      <thead>
        <tr>
          {['Node', 'Shared memory', 'From', 'Against RAM', 'Findings'].map((title) => (
            <th key={title} scope="col">
              {title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {report.steps.map((step) => (
          <Row key={step.id} step={step} />
        ))}
      </tbody>
    </table>
  );
}

function Row({ step }: { step: Step }): JSX.Element {
  return (
    <tr>
      <th scope="row">{step.name}</th>
      <td>{step.outcome}</td>
      <td>{step.source && SOURCES[step.source]}</td>
      <td>
        <Bar step={step} />
      </td>
      <td>
        {step.findings.map((finding) => (
          <p key={finding.code} className={`elyra-shm-${finding.severity}`}>
            {finding.message}
          </p>
        ))}
      </td>
    </tr>
  );
}

function Bar({ step }: { step: Step }): JSX.Element {
  const { request, limit } = step;
  const ram = Math.max(request?.bytes ?? 0, limit?.bytes ?? 0);
  const shm = step.bytes ?? (step.quantity === 'auto' ? ram : CONTAINER_DEFAULT_BYTES);
  const share = (bytes: number): string => `${(100 * bytes) / Math.max(shm, ram)}%`;
  const marks = Object.entries({ request, limit }).filter(
    (mark): mark is [string, Amount] => mark[1] !== null,
  );
  const caption = marks.map(([name, amount]) => `${name} ${amount.text}`).join(', ');
  if (!caption) {
    return <span className="elyra-shm-caption">no RAM request or limit</span>;
  }
  const isOver = step.findings.some((finding) => finding.code.startsWith('above-'));
  return (
    <>
      <div className="elyra-shm-bar" role="img" aria-label={`${step.outcome}; RAM ${caption}`}>
        <div className="elyra-shm-fill" data-over={isOver} style={{ width: share(shm) }} />
        {marks.map(([name, amount]) => (
          <div key={name} className={`elyra-shm-${name}`} style={{ left: share(amount.bytes) }} />
        ))}
      </div>
      <span className="elyra-shm-caption">{caption}</span>
    </>
  );
}
