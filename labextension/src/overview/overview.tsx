/** The overview: a summary, then a row for each node. */
import { MainAreaWidget } from '@jupyterlab/apputils';
import { PathExt } from '@jupyterlab/coreutils';
import { ReactWidget, tableRowsIcon, UseSignal } from '@jupyterlab/ui-components';
import React from 'react';

import type { Editor } from '../editor';
import type { ClusterRuns } from '../following/cluster-runs';
import type { OpenPipeline } from '../open-pipeline';
import type { Report, Row } from '../replies';
import { cancel } from './measuring';
import { Button, Lines, Tag } from './parts';
import { NodeRow } from './row';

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
  }

  /** The file's name comes first, as a narrow tab cuts off the end. */
  private retitle(): void {
    const path = this.editor.pipeline.context.localPath;
    this.title.label = `${PathExt.basename(path)}: shared memory`;
    this.title.caption = `Shared memory of ${path}`;
  }
}

function Overview({ editor }: { editor: Editor }): JSX.Element {
  const { pipeline } = editor;
  const { reply: report, error } = pipeline.check;
  const { reply: runs, error: runsError } = pipeline.runs.reading;
  const rows = report?.rows ?? [];
  return (
    <>
      {report && <Summary pipeline={pipeline} report={report} />}
      {error && <p className="elyra-shm-error">{error.message}</p>}
      {runsError && !error && <p className="elyra-shm-warning">Last runs: {runsError.message}</p>}
      <Lines lines={runs?.notes ?? []} />
      {report?.other_measurements.map(({ id, path }) => (
        <p key={id} className="elyra-shm-hint">
          {path} is being measured too, for a node that is not in this pipeline.
          <Button name={`Cancel ${path}`} onClick={() => cancel(pipeline, id)}>
            Cancel
          </Button>
        </p>
      ))}
      <table>
        <Headings rows={rows} />
        {rows.map((row, index) => (
          <NodeRow key={row.id} editor={editor} row={row} position={index} />
        ))}
      </table>
    </>
  );
}

function Headings({ rows }: { rows: Row[] }): JSX.Element {
  // A column with nothing in it has no heading, and so takes no room.
  const headings = {
    name: 'Node',
    size: 'Shared memory',
    ram: rows.some((row) => row.ram) ? 'RAM' : '',
    findings: rows.some((row) => row.tags.length > 0) ? 'Findings' : '',
    run: rows.some((row) => row.last_run) ? 'Last run' : '',
  };
  return (
    <thead>
      <tr className="elyra-shm-row">
        {Object.entries(headings).map(([column, heading]) => (
          <th key={column} scope="col" data-column={column}>
            {heading}
          </th>
        ))}
      </tr>
    </thead>
  );
}

function Summary({ pipeline, report }: { pipeline: OpenPipeline; report: Report }): JSX.Element {
  return (
    <header>
      <h2>{pipeline.context.localPath}</h2>
      <span>{report.summary}</span>
      {report.tags.map((tag, index) => (
        <Tag key={index} tag={tag} />
      ))}
      {pipeline.context.model.dirty && (
        <Button onClick={() => pipeline.save()}>Save pipeline</Button>
      )}
      <RunSource runs={pipeline.runs} />
    </header>
  );
}

/** Where the last runs come from. */
function RunSource({ runs }: { runs: ClusterRuns }): JSX.Element {
  const { reply, isRefreshing } = runs.reading;
  return (
    <div className="elyra-shm-source" aria-busy={isRefreshing}>
      {runs.isUnderWay && <span className="elyra-shm-quiet">A run is under way</span>}
      {reply && reply.runtimes.length > 1 && (
        <select
          aria-label="Runtime configuration"
          value={runs.runtime ?? reply.runtime ?? ''}
          onChange={(event) => runs.pick(event.target.value)}
        >
          <option value="" disabled>
            Runtime…
          </option>
          {reply.runtimes.map(({ name, display_name }) => (
            <option key={name} value={name}>
              {display_name}
            </option>
          ))}
        </select>
      )}
      <Button onClick={() => runs.refresh()}>Refresh runs</Button>
    </div>
  );
}
