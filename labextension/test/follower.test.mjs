import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Follower } from '../lib/commonjs/following/follower.js';

const SECOND = 1000;
const MINUTE = 60 * SECOND;

const underWay = (id) => ({ id, is_under_way: true });
const ended = (id) => ({ id, is_under_way: false });

function start() {
  const clock = { now: 0 };
  return { clock, follower: new Follower(() => clock.now) };
}

test('with no run under way, nothing is asked', () => {
  const { follower } = start();
  follower.update([ended('a')]);
  assert.equal(follower.delay, null);
  assert.equal(follower.hasFollowed('a'), false);
});

test('the older a run, the less often it is asked about, until it ends', () => {
  const { clock, follower } = start();
  follower.submitted('a');
  const delays = [0, 3 * MINUTE, 20 * MINUTE, 600 * MINUTE].map((age) => {
    clock.now = age;
    follower.update([underWay('a')]);
    return follower.delay;
  });
  assert.deepEqual(delays, [5 * SECOND, 18 * SECOND, MINUTE, MINUTE]);
  follower.update([ended('a')]);
  assert.equal(follower.delay, null);
});

test('an older run is still followed once the newest has ended', () => {
  const { clock, follower } = start();
  follower.update([underWay('old')]);
  clock.now = 20 * MINUTE;
  follower.submitted('new');
  follower.update([underWay('new'), underWay('old')]);
  assert.equal(follower.delay, 5 * SECOND);
  follower.update([ended('new'), underWay('old')]);
  assert.equal(follower.delay, MINUTE);
  assert.ok(follower.hasFollowed('old') && follower.hasFollowed('new'));
});

test('a run that ends before the first reading was followed', () => {
  const { follower } = start();
  follower.submitted('a');
  follower.update([ended('a')]);
  assert.equal(follower.delay, null);
  assert.ok(follower.hasFollowed('a'));
});

test('a submit with no id is the next run that appears', () => {
  const { follower } = start();
  follower.update([ended('old')]);
  follower.submitted(null);
  follower.update([ended('old')]);
  assert.notEqual(follower.delay, null);
  follower.update([ended('new'), ended('old')]);
  assert.equal(follower.delay, null);
  assert.deepEqual(
    ['old', 'new'].map((id) => follower.hasFollowed(id)),
    [false, true],
  );
});

test('a run that leaves no trace is given up after half an hour', () => {
  const { clock, follower } = start();
  follower.submitted('a');
  clock.now = 29 * MINUTE;
  follower.update([]);
  assert.equal(follower.delay, MINUTE);
  clock.now = 31 * MINUTE;
  follower.update([]);
  assert.equal(follower.delay, null);
});
