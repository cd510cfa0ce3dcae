/** The overview's pictures: use over time, and a size against RAM. */
import React from 'react';

import type { Bar, Chart } from '../replies';

/** Use over time, as a filled outline that stretches to its box. */
export function Curve({ chart }: { chart: Chart }): JSX.Element {
  const outline = chart.heights.map((height) => `V${(1 - height).toFixed(3)}h1`).join('');
  const width = Math.max(1, chart.heights.length);
  return (
    <svg viewBox={`0 0 ${width} 1`} preserveAspectRatio="none" aria-hidden>
      <path className="elyra-shm-use" data-shortage={chart.is_shortage} d={`M0 1${outline}V1z`} />
    </svg>
  );
}

/** The curve, with a line at each of its levels. */
export function UseChart({ chart }: { chart: Chart }): JSX.Element {
  return (
    <div className="elyra-shm-chart" role="img" aria-label="Shared memory over time">
      <Curve chart={chart} />
      {chart.levels.map(({ kind, label, height }) => (
        <small key={kind} data-level={kind} style={{ bottom: percent(height) }}>
          {label}
        </small>
      ))}
    </div>
  );
}

/** The size as a bar, with marks at the RAM request and limit. */
export function SizeBar({ bar }: { bar: Bar }): JSX.Element {
  const { caption, size, request, limit, is_over } = bar;
  return (
    <div className="elyra-shm-bar" role="img" aria-label={caption} title={caption}>
      <div className="elyra-shm-fill" data-over={is_over} style={{ width: percent(size) }} />
      {request !== null && <div className="elyra-shm-request" style={{ left: percent(request) }} />}
      {limit !== null && <div className="elyra-shm-limit" style={{ left: percent(limit) }} />}
    </div>
  );
}

function percent(share: number): string {
  return `${100 * share}%`;
}
