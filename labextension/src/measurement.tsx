/** Measuring a node from its row: progress, the curve, and Apply. */
import React, { useEffect, useState } from 'react';

import { Editor } from './editor';
import { ask, CONTAINER_DEFAULT_BYTES, Measurement } from './server';

const POLL_MS = 400;
const [WIDTH, HEIGHT] = [240, 64];

/** The job is cancelled when its row goes: nobody could see or stop it after that. */
export function useMeasurement(
  editor: Editor,
  node: string,
): { measurement: Measurement | null; start: () => void; cancel: () => void } {
  const [measurement, setMeasurement] = useState<Measurement | null>(null);
  const [stop, setStop] = useState(() => new AbortController());
  useEffect(() => () => stop.abort(), [stop]);

  const start = (): void => {
    const controller = new AbortController();
    setStop(controller);
    setMeasurement({ running: true, lines: ['Starting.'], points: [] });
    void follow({ ...editor.request(), node }, controller.signal, setMeasurement);
  };
  return { measurement, start, cancel: () => stop.abort() };
}

async function follow(
  request: unknown,
  stop: AbortSignal,
  show: (measurement: Measurement) => void,
): Promise<void> {
  const fail = (error: Error): void => show({ running: false, lines: [error.message], points: [] });
  const started = await ask<{ id: string }>('POST', 'measurements', request);
  if (started instanceof Error) {
    return fail(started);
  }
  const route = `measurements/${started.id}`;
  for (;;) {
    if (stop.aborted) {
      await ask('DELETE', route);
    }
    const state = await ask<Measurement>('GET', route);
    if (state instanceof Error) {
      await ask('DELETE', route);
      return fail(state);
    }
    show(state);
    if (!state.running) {
      return;
    }
    await new Promise((resolve) => window.setTimeout(resolve, POLL_MS));
  }
}

export function MeasurementView(props: {
  measurement: Measurement;
  onApply: (size: string) => void;
}): JSX.Element {
  const { running, lines, output, advice } = props.measurement;
  return (
    <div className="elyra-shm-measurement">
      <Curve {...props.measurement} />
      <div role="status" aria-busy={running}>
        {lines.map((line) => (
          <p key={line}>{line}</p>
        ))}
        {output && <pre>{output}</pre>}
      </div>
      {advice && (
        <button className="jp-mod-styled jp-mod-accept" onClick={() => props.onApply(advice.text)}>
          Apply {advice.text}
        </button>
      )}
    </div>
  );
}

function Curve({ points, advice }: Measurement): JSX.Element {
  const ceiling = 1.25 * Math.max(CONTAINER_DEFAULT_BYTES, advice?.bytes ?? 0, ...points);
  const y = (bytes: number): number => HEIGHT * (1 - bytes / ceiling);
  const outline = points.map((bytes) => `V${y(bytes)}h${WIDTH / points.length}`).join('');
  const levels = new Map([[CONTAINER_DEFAULT_BYTES, '64Mi']]);
  if (advice) {
    levels.set(advice.bytes, advice.text);
  }
  return (
    <svg width={WIDTH + 50} height={HEIGHT + 6} role="img" aria-label="Shared memory over time">
      <path className="elyra-shm-use" d={`M0 ${HEIGHT}${outline}V${HEIGHT}z`} />
      {[...levels].map(([bytes, label]) => (
        <g key={label}>
          <line x2={WIDTH} y1={y(bytes)} y2={y(bytes)} />
          <text x={WIDTH + 4} y={y(bytes) + 4}>
            {label}
          </text>
        </g>
      ))}
    </svg>
  );
}
