/** The overview's pictures: use over time, and a size against RAM. */
import React from 'react';

import { Amount, CONTAINER_DEFAULT_BYTES, Step } from './server';

// A level far above the peak, as with `auto`, would flatten the curve.
const HIGHEST_LEVEL = 8;

interface Use {
  points: number[];
  outcome?: string;
}

/** Use over time, as a filled outline that stretches to its box. */
export function Curve({ points, outcome, top }: Use & { top?: number }): JSX.Element {
  const height = top ?? Math.max(1, ...points);
  const outline = points.map((bytes) => `V${(1 - bytes / height).toFixed(3)}h1`).join('');
  return (
    <svg viewBox={`0 0 ${points.length || 1} 1`} preserveAspectRatio="none" aria-hidden>
      <path className="elyra-shm-use" data-outcome={outcome} d={`M0 1${outline}V1z`} />
    </svg>
  );
}

/** The curve, with a line at the size that the job had and one at its need, with headroom. */
export function Chart(props: Use & { had: Amount; advised?: number | null }): JSX.Element {
  const peak = Math.max(0, ...props.points);
  const highest = HIGHEST_LEVEL * Math.max(peak, CONTAINER_DEFAULT_BYTES);
  const levels = [props.had, { bytes: props.advised ?? 0, text: 'need' }].filter(
    ({ bytes }) => bytes > 0 && bytes <= highest,
  );
  const top = Math.max(1, peak, ...levels.map(({ bytes }) => bytes));
  return (
    <div className="elyra-shm-chart" role="img" aria-label="Shared memory over time">
      <Curve {...props} top={top} />
      {levels.map(({ bytes, text }) => (
        <small key={text} data-level={text} style={{ bottom: `${(100 * bytes) / top}%` }}>
          {text}
        </small>
      ))}
    </div>
  );
}

/** The size as a bar, with marks at the RAM request and limit. Nothing if it has neither. */
export function Bar({ step }: { step: Step }): JSX.Element | null {
  const { request, limit } = step;
  const ram = Math.max(request?.bytes ?? 0, limit?.bytes ?? 0);
  if (!ram) {
    return null;
  }
  const shm = step.bytes ?? (step.quantity === 'auto' ? ram : CONTAINER_DEFAULT_BYTES);
  const share = (bytes: number): string => `${(100 * bytes) / Math.max(shm, ram)}%`;
  const isOver = step.findings.some((finding) => finding.code.startsWith('above-'));
  const caption = `RAM ${ramCaption(step)}`;
  return (
    <div className="elyra-shm-bar" role="img" aria-label={caption} title={caption}>
      <div className="elyra-shm-fill" data-over={isOver} style={{ width: share(shm) }} />
      {request && <div className="elyra-shm-request" style={{ left: share(request.bytes) }} />}
      {limit && <div className="elyra-shm-limit" style={{ left: share(limit.bytes) }} />}
    </div>
  );
}

export function ramCaption({ request, limit }: Step): string {
  const parts = [request && `request ${request.text}`, limit && `limit ${limit.text}`];
  return parts.filter(Boolean).join(', ');
}
