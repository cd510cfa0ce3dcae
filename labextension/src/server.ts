/** Our routes. Sizes are parsed and judged there, never here. */
import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';

export interface Finding {
  code: string;
  severity: 'error' | 'warning' | 'hint';
  message: string;
}

export interface Amount {
  bytes: number;
  text: string;
}

export interface Step {
  id: string;
  name: string;
  filename: string;
  bytes: number | null;
  quantity: string | null;
  source: 'node' | 'pipeline' | 'site' | null;
  outcome: string;
  note: string;
  request: Amount | null;
  limit: Amount | null;
  findings: Finding[];
}

export interface Report {
  default: Step;
  steps: Step[];
}

export interface Measurement {
  running: boolean;
  lines: string[];
  /** Bytes in use, at equal steps of time. */
  points: number[];
  output?: string;
  advice?: Amount | null;
}

export const CONTAINER_DEFAULT_BYTES = 64 * 2 ** 20;

/** Resolves to the reply, or to an Error that says why there is none. */
export async function ask<T>(method: string, route: string, body?: unknown): Promise<T | Error> {
  const settings = ServerConnection.makeSettings();
  const url = URLExt.join(settings.baseUrl, 'elyra-shm', route);
  try {
    const init = { method, body: JSON.stringify(body) };
    const response = await ServerConnection.makeRequest(url, init, settings);
    return response.ok
      ? ((await response.json()) as T)
      : await ServerConnection.ResponseError.create(response);
  } catch {
    return new Error('The Jupyter server did not answer.');
  }
}
