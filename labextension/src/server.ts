/** Our routes, and what they answer. Sizes are parsed and judged there, never here. */
import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';

export type Severity = 'error' | 'warning' | 'hint';

export interface Finding {
  code: string;
  severity: Severity;
  message: string;
}

export interface Amount {
  bytes: number;
  text: string;
}

/** What Apply stores in a node, with RAM in GB. A field that is null or absent stays as it is. */
export interface Changes {
  size?: string | null;
  memory?: number | null;
  memory_limit?: number | null;
}

export interface Step {
  id: string;
  name: string;
  /** The node's file, as the node names it and from the server's root. Empty for a component. */
  filename: string;
  path: string;
  supernode: string;
  bytes: number | null;
  quantity: string | null;
  source: 'node' | 'pipeline' | 'site' | null;
  outcome: string;
  note: string;
  request: Amount | null;
  limit: Amount | null;
  findings: Finding[];
  /** The stored size as text, if the field would show it wrongly as it is stored. */
  field_text: string | null;
  measurement?: Measurement | null;
}

export interface Report {
  default: Step;
  steps: Step[];
  /** Measurements that are running for no node of this pipeline. */
  other_measurements: { id: string; path: string }[];
}

export interface Measurement {
  id: string;
  running: boolean;
  stopping: boolean;
  lines: string[];
  /** Bytes in use, at equal steps of time. */
  points: number[];
  output?: string;
  recommended_bytes?: number | null;
  apply?: Changes;
}

export interface Usage {
  runtime_config: string | null;
  runtime_configs: { name: string; display_name: string }[];
  problem: string | null;
  steps: StepUsage[];
}

export interface StepUsage {
  id: string;
  note: string | null;
  brief: string | null;
  lines: string[];
  recommended_bytes: number | null;
  apply: Changes;
  /** Newest first. */
  runs: Run[];
}

export interface Run {
  started: string;
  outcome: 'ok' | 'out-of-shm' | 'out-of-ram' | 'failed' | 'running' | 'lost';
  summary: string;
  size_bytes: number;
  curve: number[];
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
