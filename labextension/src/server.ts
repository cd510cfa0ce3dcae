/** Asking our routes. */
import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';

import type { PipelineDocument } from './pipeline';

/** A pipeline as it is now, saved or not. */
export interface Question {
  path: string;
  pipeline: PipelineDocument;
  /** The runtime configuration whose runs to show. With none, the only one that fits. */
  runtime_config?: string | null;
  /** Whether it was last run on this machine, where no size applies. */
  is_local?: boolean;
}

/** Resolves to the reply, or to an Error that says why there is none. */
export async function ask<T>(method: string, route: string, body?: unknown): Promise<T | Error> {
  const settings = ServerConnection.makeSettings();
  const url = URLExt.join(settings.baseUrl, 'elyra-shm', route);
  try {
    const init = { method, body: JSON.stringify(body) };
    const response = await ServerConnection.makeRequest(url, init, settings);
    if (!response.ok) {
      return await ServerConnection.ResponseError.create(response);
    }
    return (await response.json()) as T;
  } catch {
    return new Error('The Jupyter server did not answer.');
  }
}
