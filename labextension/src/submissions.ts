/**
 * What we do when Elyra exports or runs a pipeline. Elyra has no hook for that, so we look at its
 * requests and their replies.
 */
import { showErrorMessage } from '@jupyterlab/apputils';
import { ServerConnection } from '@jupyterlab/services';

import { element } from './elements';
import { KEY, whenDialogOpens } from './elyra-dom';
import { INPUT_NAME } from './file-dialog';
import { addSection } from './offer';
import { OpenPipeline } from './open-pipeline';
import { change, Edit, PipelineDocument } from './pipeline';
import { ask, Report } from './server';
import { listed } from './words';

const ROUTES = /\/elyra\/pipeline\/(export|schedule|validate)$/;
const ERROR = 1; // Elyra's number for that severity
const MOST_REASONS = 5;
const MOST_NAMES = 10;

/** The pipeline whose Run or Export dialog was opened last, and the cures accepted there. */
export interface Origin {
  pipeline: OpenPipeline;
  accepted: Edit[];
}

interface Issue {
  severity: number;
  type: string;
  message: string;
  data?: { nodeName?: string; propertyName?: string };
}

interface Reply {
  message?: string;
  issues?: Issue[];
  run_id?: string;
  run_url?: string;
}

/** The node that "Run as Pipeline" makes; the editor's have objects as variables. */
interface DialogNode {
  id?: string;
  app_data?: { component_parameters?: { env_vars?: unknown[] } };
}

export function watchSubmissions(lastOrigin: () => Origin | undefined): void {
  const { makeRequest } = ServerConnection;
  ServerConnection.makeRequest = (url, init, settings) => {
    if (!ROUTES.test(url) || typeof init.body !== 'string') {
      return makeRequest(url, init, settings);
    }
    const origin = lastOrigin();
    const body = origin ? completed(init.body, origin) : init.body;
    // Whatever goes wrong with the reply here, Elyra gets it.
    return makeRequest(url, { ...init, body }, settings).then((response) =>
      (url.endsWith('validate') ? reword(response) : conclude(body, response, origin)).catch(
        () => response,
      ),
    );
  };
}

/** A request, and the pipeline in it. That of an export has it as a field. */
function parse(body: string): [object, PipelineDocument] {
  const request = JSON.parse(body) as PipelineDocument & { pipeline?: PipelineDocument };
  return [request, request.pipeline ?? request];
}

/** The request with the accepted cures, and the file's path, of which Elyra sends only the name. */
function completed(body: string, { pipeline, accepted }: Origin): string {
  const [request, sent] = parse(body);
  accepted.forEach(([nodeId, changes]) => change(sent, nodeId, changes));
  const appData = sent.pipelines?.[0]?.app_data;
  if (appData) {
    appData.elyra_shm = { path: pipeline.context.localPath };
  }
  return JSON.stringify(request);
}

async function conclude(body: string, response: Response, origin?: Origin): Promise<Response> {
  const [, sent] = parse(body);
  const isOneFile = adoptDialogSize(sent);
  const reply = (await response.clone().json()) as Reply;
  if (response.ok) {
    showWarnings(sent);
    origin?.pipeline.ranOn(sent.pipelines?.[0]?.app_data?.runtime_config ?? null);
    if (reply.run_url) {
      origin?.pipeline.lastRuns.follow(reply.run_id ?? null);
    }
    return response;
  }
  const message = [reply.message, ...reasons(reply.issues ?? [])].join('\n\n');
  if (isOneFile) {
    // Elyra does not wait for this reply, and so shows nothing.
    void showErrorMessage('The file was not run', message);
  }
  return new Response(JSON.stringify({ ...reply, message }), response);
}

/** odh-elyra validates first, and shows the errors' messages without their nodes. */
async function reword(response: Response): Promise<Response> {
  const reply = (await response.clone().json()) as Reply;
  for (const issue of reply.issues?.filter(isOurs) ?? []) {
    issue.message = (issue.severity === ERROR ? `${subjectOf(issue)}: ` : '') + textOf(issue);
  }
  return new Response(JSON.stringify(reply), response);
}

function isOurs({ type, data }: Issue): boolean {
  return data?.propertyName === KEY || type === 'invalid-setting';
}

function subjectOf({ data }: Issue): string {
  return data?.nodeName ?? 'Settings';
}

/** The message without the finding's code, which is for the command line. */
function textOf({ message, type }: Issue): string {
  return message.replace(` [${type}]`, '');
}

/** Make the dialog's input the node's size, as the server does. Returns whether there was one. */
function adoptDialogSize(pipeline: PipelineDocument): boolean {
  const node: DialogNode | undefined = pipeline.pipelines?.[0]?.nodes?.[0];
  const variables = node?.app_data?.component_parameters?.env_vars ?? [];
  const typed = variables.map(String).find((each) => each.startsWith(`${INPUT_NAME}=`));
  if (typed) {
    change(pipeline, node?.id ?? '', { size: typed.slice(INPUT_NAME.length + 1) });
  }
  return !!typed;
}

/** A line for each of our errors, with the nodes that have it. */
function reasons(issues: Issue[]): string[] {
  const errors = issues.filter((issue) => isOurs(issue) && issue.severity === ERROR);
  const groups = grouped(errors.map((issue) => [subjectOf(issue), textOf(issue)]));
  const lines = groups.map((group) => group.join(': '));
  const more = lines.splice(MOST_REASONS).length;
  return more ? [...lines, `And ${more} more.`] : lines;
}

/** Add the warnings to the dialog in which Elyra is about to report its success. */
function showWarnings(pipeline: PipelineDocument): void {
  const checked = ask<Report>('POST', 'check', { path: '', pipeline });
  const stop = whenDialogOpens(async (dialog) => {
    stop();
    const lines = warningsOf(await checked);
    if (lines.length) {
      const section = addSection(dialog);
      section.dataset.severity = 'warning';
      section.append(...lines);
    }
  });
}

function warningsOf(report: Report | Error): HTMLElement[] {
  if (report instanceof Error) {
    return [element('p', {}, `Shared memory could not be checked for warnings. ${report.message}`)];
  }
  const warnings = report.steps.flatMap(({ name, findings }) =>
    findings
      .filter(({ severity }) => severity === 'warning')
      .map(({ message }): [string, string] => [name, message]),
  );
  return grouped(warnings).map(([names, text]) =>
    element('p', {}, element('b', {}, names), `: ${text}`),
  );
}

/** From pairs of a node and a text, a pair for each text: "prepare and train", and the text. */
function grouped(pairs: [string, string][]): [string, string][] {
  return [...new Set(pairs.map(([, text]) => text))].map((text) => {
    const names = pairs.filter((pair) => pair[1] === text).map(([name]) => name);
    return [listed(names, MOST_NAMES), text];
  });
}
