/**
 * Tells the user what we found when Elyra exports or runs a pipeline. Elyra has no hook for that,
 * so we look at the replies to its requests.
 */
import { Notification, showErrorMessage } from '@jupyterlab/apputils';
import { ServerConnection } from '@jupyterlab/services';

import { INPUT_NAME } from './dialog';
import type { Editor } from './editor';
import { KEY } from './elyra-dom';
import { title } from './findings';
import { change, PipelineDocument } from './pipeline';
import { ask, Report, Step } from './server';

const ROUTES = /\/elyra\/pipeline\/(export|schedule|validate)$/;
const ERROR = 1; // Elyra's number for that severity
const HEADING = 'Shared memory\n';
const MOST_REASONS = 5;
const NAME_LENGTH = 24; // JupyterLab cuts a notification off at 140 characters

interface Issue {
  severity: number;
  type: string;
  message: string;
  data?: { nodeName?: string; propertyName?: string };
}

interface Verdict {
  message?: string;
  issues?: Issue[];
}

/** The node that "Run as Pipeline" makes; the editor's have objects as variables. */
interface DialogNode {
  id?: string;
  app_data?: { component_parameters?: { env_vars?: unknown[] } };
}

export function watchSubmissions(currentEditor: () => Editor | undefined): void {
  const { makeRequest } = ServerConnection;
  ServerConnection.makeRequest = (url, init, settings) => {
    const reply = makeRequest(url, init, settings);
    if (!ROUTES.test(url) || typeof init.body !== 'string') {
      return reply;
    }
    const [body, editor] = [init.body, currentEditor()];
    // Whatever goes wrong here, Elyra gets its reply.
    return reply.then((response) =>
      (url.endsWith('validate') ? nameNodes(response) : follow(body, response, editor)).catch(
        () => response,
      ),
    );
  };
}

async function follow(body: string, response: Response, editor?: Editor): Promise<Response> {
  const sent = JSON.parse(body) as PipelineDocument & { pipeline?: PipelineDocument };
  const pipeline = sent.pipeline ?? sent;
  const isFromDialog = adoptDialogSize(pipeline);
  if (response.ok) {
    editor?.pipeline.ranOn(pipeline.pipelines?.[0]?.app_data?.runtime_config ?? null);
    void notifyOfWarnings(pipeline, editor);
    return response;
  }
  const refusal = (await response.clone().json()) as Verdict;
  const message = [refusal.message, ...reasons(refusal.issues ?? [])].join('\n\n');
  if (isFromDialog) {
    // Elyra does not wait for this reply, and so shows nothing.
    void showErrorMessage('The file was not run', message);
  }
  return new Response(JSON.stringify({ ...refusal, message }), response);
}

/** odh-elyra validates first, and shows the errors' messages without their nodes. */
async function nameNodes(response: Response): Promise<Response> {
  const verdict = (await response.clone().json()) as Verdict;
  for (const issue of verdict.issues?.filter(isOurError) ?? []) {
    issue.message = `${subjectOf(issue)}: ${issue.message}`;
  }
  return new Response(JSON.stringify(verdict), response);
}

function isOurError({ severity, type, data }: Issue): boolean {
  return severity === ERROR && (data?.propertyName === KEY || type === 'invalid-setting');
}

function subjectOf({ data }: Issue): string {
  return data?.nodeName ?? 'Settings';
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
  const lines = withNames(issues.filter(isOurError).map((each) => [subjectOf(each), each.message]));
  const more = lines.splice(MOST_REASONS).length;
  return more ? [...lines, `And ${more} more.`] : lines;
}

async function notifyOfWarnings(pipeline: PipelineDocument, editor?: Editor): Promise<void> {
  const report = await ask<Report>('POST', 'check', { path: '', pipeline });
  const lines = withNames(report instanceof Error ? [] : report.steps.flatMap(warningsOf));
  // Those of an earlier export are mended by now, or would show twice.
  Notification.manager.notifications
    .filter(({ message }) => message.startsWith(HEADING))
    .forEach(({ id }) => Notification.dismiss(id));
  if (lines.length) {
    Notification.warning(HEADING + lines.join('\n'), {
      autoClose: false,
      actions: editor ? [{ label: 'Show overview', callback: editor.showOverview }] : [],
    });
  }
}

function warningsOf({ name, outcome, bytes, findings }: Step): [string, string][] {
  const short = name.length > NAME_LENGTH ? `${name.slice(0, NAME_LENGTH)}…` : name;
  const size = bytes ? `${outcome.split(' (')[0]}. ` : '';
  return findings
    .filter(({ severity }) => severity === 'warning')
    .map((finding) => [short, `${size}${title(finding)}.`]);
}

/** From pairs of a node and a text, a line a text: "train and 2 more: text". */
function withNames(pairs: [string, string][]): string[] {
  return [...new Set(pairs.map(([, text]) => text))].map((text) => {
    const [first, ...others] = pairs.filter((pair) => pair[1] === text).map(([name]) => name);
    return `${first}${others.length ? ` and ${others.length} more` : ''}: ${text}`;
  });
}
