import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Announcer } from '../lib/commonjs/following/announcer.js';

function alert(run, steps, more = {}) {
  const failures = steps.map((step) => `${run} ${step}`);
  return { run, failures, message: steps.join('+'), cure: null, is_outdated: false, ...more };
}

function newStorage() {
  const items = new Map();
  return { getItem: (key) => items.get(key) ?? null, setItem: (key, text) => items.set(key, text) };
}

/** A loaded page. Its notifications are in `open`, by id. */
function page({ storage = newStorage(), followed = [] } = {}) {
  const open = new Map();
  let count = 0;
  const screen = {
    show({ message }) {
      count += 1;
      open.set(count, message);
      return count;
    },
    update: (id, { message }) => open.has(id) && open.set(id, message),
    dismiss: (id) => open.delete(id),
  };
  const announcer = new Announcer(screen, storage, (run) => followed.includes(run));
  const after = (...alerts) => {
    announcer.update(alerts);
    return [...open.values()];
  };
  return { after, announcer, open, storage };
}

test('each failed run has one notification, however many of its steps fail', () => {
  const { after } = page();
  assert.deepEqual(after(alert('1', ['a'])), ['a']);
  assert.deepEqual(after(alert('1', ['a', 'b'])), ['a+b']);
  assert.deepEqual(after(alert('2', ['a']), alert('1', ['a', 'b'])), ['a+b', 'a']);
});

test('once it is closed, only another failure brings it back', () => {
  const { after, open } = page();
  after(alert('1', ['a']));
  open.clear();
  assert.deepEqual(after(alert('1', ['a'], { message: 'reworded' })), []);
  assert.deepEqual(after(alert('1', ['a', 'b'])), ['a+b']);
});

test('a failure is not told again after a reload, and one that came meanwhile is told', () => {
  const { after, storage } = page();
  after(alert('1', ['a']));
  assert.deepEqual(page({ storage }).after(alert('1', ['a']), alert('2', ['b'])), ['b']);
});

test('a cure takes its step out, and undoing it tells nothing anew', () => {
  const { after } = page();
  after(alert('1', ['a', 'b']));
  assert.deepEqual(after(alert('1', ['b'])), ['b']);
  assert.deepEqual(after(), []);
  assert.deepEqual(after(alert('1', ['a', 'b'])), []);
});

test('it goes when its step is changed', () => {
  const { after } = page({ followed: ['1'] });
  after(alert('1', ['a']));
  assert.deepEqual(after(alert('1', ['a'], { is_outdated: true })), []);
});

test('the failure of a step that has been changed is told only of a run that was followed', () => {
  const alerts = [
    alert('1', ['a'], { is_outdated: true }),
    alert('2', ['b'], { is_outdated: true }),
  ];
  const { after } = page({ followed: ['2'] });
  assert.deepEqual(after(...alerts), ['b']);
  assert.deepEqual(after(...alerts), ['b']);
});

test('those that were dismissed stay away', () => {
  const { after, announcer } = page();
  const alerts = [alert('1', ['a']), alert('2', ['b'])];
  after(...alerts);
  announcer.dismissAll();
  assert.deepEqual(after(...alerts), []);
});
