/**
 * What we do when Elyra exports or runs a pipeline. Elyra has no hook for that, so we look at its
 * requests and their replies.
 */
import { showErrorMessage } from '@jupyterlab/apputils';
import { ServerConnection } from '@jupyterlab/services';

import type { OpenPipeline } from '../open-pipeline';
import { applyAction, PipelineDocument, storeSize } from '../pipeline';
import type { Action } from '../replies';
import { INPUT_NAME } from './file-dialog';
import { Issue, reasonsOf, reword } from './refusals';
import { showWarnings } from './warnings';

const ROUTES = /\/elyra\/pipeline\/(export|schedule|validate)$/;

/** The pipeline whose Run or Export dialog was opened last, and what was chosen there. */
export interface Origin {
  pipeline: OpenPipeline;
  /** Elyra reads the pipeline before it opens the dialog, so it does not send these cures. */
  accepted: Action[];
  runToResume(): string | undefined;
}

interface Reply {
  message?: string;
  issues?: Issue[];
  run_id?: string;
  run_url?: string;
}

export function watchSubmissions(lastOrigin: () => Origin | undefined): void {
  const { makeRequest } = ServerConnection;
  ServerConnection.makeRequest = async (url, init, settings) => {
    if (!ROUTES.test(url) || typeof init.body !== 'string') {
      return makeRequest(url, init, settings);
    }
    const request = JSON.parse(init.body) as PipelineDocument & { pipeline?: PipelineDocument };
    const sent = request.pipeline ?? request; // an export has it as a field
    const origin = lastOrigin();
    if (origin) {
      addChoices(sent, origin);
    }
    const response = await makeRequest(url, { ...init, body: JSON.stringify(request) }, settings);
    const isValidation = url.endsWith('validate');
    try {
      return await (isValidation ? afterValidation(response) : afterSubmit(response, sent, origin));
    } catch {
      return response; // whatever went wrong with it here, Elyra gets it
    }
  };
}

/** Add the dialog's choices, and the file's path, of which Elyra sends only the name. */
function addChoices(sent: PipelineDocument, origin: Origin): void {
  for (const cure of origin.accepted) {
    applyAction(sent, cure);
  }
  const appData = sent.pipelines?.[0]?.app_data;
  if (appData) {
    appData.elyra_shm = { path: origin.pipeline.context.localPath, resume: origin.runToResume() };
  }
}

/** odh-elyra validates first, and shows the issues' messages without their nodes. */
async function afterValidation(response: Response): Promise<Response> {
  const reply = (await response.clone().json()) as Reply;
  const issues = reply.issues?.map(reword);
  return new Response(JSON.stringify({ ...reply, issues }), response);
}

async function afterSubmit(
  response: Response,
  sent: PipelineDocument,
  origin: Origin | undefined,
): Promise<Response> {
  const isOneFile = adoptDialogSize(sent);
  const reply = (await response.clone().json()) as Reply;
  if (response.ok) {
    showWarnings(sent, response);
    origin?.pipeline.ranOn(sent.pipelines?.[0]?.app_data?.runtime_config ?? null);
    if (reply.run_url) {
      origin?.pipeline.runs.follow(reply.run_id ?? null);
    }
    return response;
  }
  const message = [reply.message, ...reasonsOf(reply.issues ?? [])].join('\n\n');
  if (isOneFile) {
    // Elyra does not wait for this reply, and so shows nothing.
    void showErrorMessage('The file was not run', message);
  }
  return new Response(JSON.stringify({ ...reply, message }), response);
}

/** Make the dialog's input the node's size, as the server does. Returns whether there was one. */
function adoptDialogSize(pipeline: PipelineDocument): boolean {
  const node = pipeline.pipelines?.[0]?.nodes?.[0];
  // "Run as Pipeline" sends variables as texts, and the editor as objects.
  const parameters = node?.app_data?.component_parameters as { env_vars?: unknown[] } | undefined;
  const prefix = `${INPUT_NAME}=`;
  const typed = parameters?.env_vars?.map(String).find((each) => each.startsWith(prefix));
  if (!node || !typed) {
    return false;
  }
  storeSize(pipeline, node.id, typed.slice(prefix.length));
  return true;
}
