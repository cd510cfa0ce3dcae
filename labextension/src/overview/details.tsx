/** What an unfolded row shows: its findings in full, its last runs, and its measurement. */
import React from 'react';

import type { OpenPipeline } from '../open-pipeline';
import type { Card, Measurement, Row } from '../replies';
import { UseChart } from './charts';
import { stopAndAdvise } from './measuring';
import { ActionButton, Button, Lines } from './parts';

export function Details({ pipeline, row }: { pipeline: OpenPipeline; row: Row }): JSX.Element {
  const { cure, last_run, measurement } = row;
  const cardHasCure = last_run?.is_failure && last_run.card.actions.length > 0;
  return (
    <>
      <Lines lines={row.details} />
      {cure && !cardHasCure && (
        <footer>
          <ActionButton pipeline={pipeline} action={cure} />
        </footer>
      )}
      <div className="elyra-shm-cards">
        {last_run && (
          <section className="elyra-shm-last-run">
            <CardContent pipeline={pipeline} card={last_run.card} />
          </section>
        )}
        {measurement && <Measured pipeline={pipeline} measurement={measurement} />}
      </div>
    </>
  );
}

function Measured(props: { pipeline: OpenPipeline; measurement: Measurement }): JSX.Element {
  const { pipeline, measurement } = props;
  return (
    <section className="elyra-shm-measurement" role="status" aria-busy={measurement.is_running}>
      <CardContent pipeline={pipeline} card={measurement.card} />
      {measurement.can_stop && (
        <footer>
          <Button onClick={() => stopAndAdvise(pipeline, measurement.id)}>Stop and advise</Button>
        </footer>
      )}
    </section>
  );
}

function CardContent({ pipeline, card }: { pipeline: OpenPipeline; card: Card }): JSX.Element {
  return (
    <>
      <hgroup>
        <h3>{card.heading}</h3>
        {card.link && (
          <a href={card.link} target="_blank" rel="noopener noreferrer">
            Open in Kubeflow
          </a>
        )}
      </hgroup>
      {card.chart && <UseChart chart={card.chart} />}
      <Lines lines={card.lines} />
      {card.quoted && (
        <div className="elyra-shm-output" tabIndex={0} aria-label="What the step printed">
          <pre>{card.quoted}</pre>
        </div>
      )}
      {card.earlier.length > 0 && (
        <details>
          <summary>Earlier runs</summary>
          {card.earlier.map((text, index) => (
            <p key={index}>{text}</p>
          ))}
        </details>
      )}
      <footer>
        {card.actions.map((action) => (
          <ActionButton key={action.label} pipeline={pipeline} action={action} />
        ))}
      </footer>
    </>
  );
}
