/** The overview: a row a node, with its shared memory against its RAM. */
import { ReactWidget, UseSignal } from '@jupyterlab/ui-components';
import React from 'react';

import { Editor } from './editor';
import { MeasurementView, useMeasurement } from './measurement';
import { Amount, CONTAINER_DEFAULT_BYTES, Report, Step } from './server';

const SOURCES = { node: 'Node', pipeline: 'Pipeline default', site: 'Site default' };

export function createOverview(editor: Editor): ReactWidget {
  const widget = ReactWidget.create(
    <UseSignal signal={editor.checker.changed}>{() => <Overview editor={editor} />}</UseSignal>,
  );
  widget.addClass('elyra-shm-overview');
  return widget;
}

function Overview({ editor }: { editor: Editor }): JSX.Element {
  const { result } = editor.checker;
  // Rows outlive a failed check, as a measurement ends with its row.
  const report = React.useRef<Report | null>(null);
  report.current = result instanceof Error ? report.current : result;
  return (
    <table>
      {result instanceof Error && <caption className="elyra-shm-error">{result.message}</caption>}
      <thead>
        <tr>
          {['Node', 'Shared memory', 'From', 'Against RAM', 'Findings', 'Need'].map((title) => (
            <th key={title} scope="col">
              {title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {report.current?.steps.map((step) => (
          <Row key={step.id} step={step} editor={editor} />
        ))}
      </tbody>
    </table>
  );
}

function Row({ step, editor }: { step: Step; editor: Editor }): JSX.Element {
  const { measurement, start, cancel } = useMeasurement(editor, step.id);
  const action = measurement?.running ? 'Cancel' : 'Measure';
  return (
    <>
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
        <td>
          {step.filename && (
            <button
              className="jp-mod-styled jp-mod-reject"
              aria-label={`${action} ${step.name}`}
              title={`Runs ${step.filename} on this machine, and watches its shared memory`}
              onClick={measurement?.running ? cancel : start}
            >
              {action}
            </button>
          )}
        </td>
      </tr>
      {measurement && (
        <tr>
          <td colSpan={6}>
            <MeasurementView
              measurement={measurement}
              onApply={(size) => editor.apply(step.id, size)}
            />
          </td>
        </tr>
      )}
    </>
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
