/** The small parts that the overview is made of. */
import React from 'react';

import type { OpenPipeline } from '../open-pipeline';
import type { Action, Line } from '../replies';

// Enough to tell "fold 1" from "fold 2", and to keep a suffix such as "_10.ipynb".
const KEPT_END = 10;

export function Lines({ lines }: { lines: Line[] }): JSX.Element {
  return (
    <>
      {lines.map(({ text, tone }, index) => (
        <p key={index} className={`elyra-shm-${tone}`}>
          {withCode(text)}
        </p>
      ))}
    </>
  );
}

/** Text, with what is between backticks set as code. */
function withCode(text: string): React.ReactNode[] {
  const isCode = (index: number): boolean => index % 2 === 1;
  const parts = text.split(/`([^`]+)`/);
  return parts.map((part, index) => (isCode(index) ? <code key={index}>{part}</code> : part));
}

export function Tag({ tag }: { tag: Line }): JSX.Element {
  return (
    <span className="elyra-shm-tag" data-severity={tag.tone}>
      {tag.text}
    </span>
  );
}

/** A name that loses its middle, and not its end, where it does not fit. */
export function Name({ name }: { name: string }): JSX.Element {
  const characters = [...name];
  return (
    <span className="elyra-shm-name">
      <span>{characters.slice(0, -KEPT_END).join('')}</span>
      <span>{characters.slice(-KEPT_END).join('')}</span>
    </span>
  );
}

export function ActionButton(props: { pipeline: OpenPipeline; action: Action }): JSX.Element {
  const { pipeline, action } = props;
  return (
    <Button look={action.look} onClick={() => pipeline.apply(action)}>
      {action.label}
    </Button>
  );
}

export function Button(props: {
  children: React.ReactNode;
  onClick: () => unknown;
  name?: string;
  tip?: string;
  look?: Action['look'];
}): JSX.Element {
  const click = (event: React.MouseEvent<HTMLElement>): void => {
    event.stopPropagation();
    // The button may go, and Ctrl+S works only while the focus is in the overview.
    const around = event.currentTarget.closest<HTMLElement>('tbody, .elyra-shm-overview');
    around?.focus({ preventScroll: true });
    // By the second click of a double click, another button may be here.
    const isRepeated = event.detail > 1;
    if (!isRepeated) {
      props.onClick();
    }
  };
  return (
    <button
      className="elyra-shm-button"
      data-look={props.look}
      aria-label={props.name}
      title={props.tip}
      onClick={click}
    >
      {props.children}
    </button>
  );
}
