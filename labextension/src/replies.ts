/**
 * What the server answers, as elyra_shm/server/replies.py defines and describes it. All of it is
 * judged and worded there, and only drawn here.
 */

export type Severity = 'error' | 'warning' | 'hint';

export interface Line {
  text: string;
  tone: Severity | 'plain' | 'quiet' | 'advice';
}

export interface NamedLine {
  name: string;
  text: string;
}

export interface Changes {
  size: string | null;
  memory: number | null;
  memory_limit: number | null;
}

export interface Action {
  label: string;
  changes: Record<string, Changes>;
  look: 'plain' | 'primary' | 'quiet';
}

export interface Field {
  note: Line[];
  findings: Line[];
  error: string | null;
  new_text: string | null;
}

export interface Level {
  kind: 'room' | 'need';
  label: string;
  height: number;
}

export interface Chart {
  heights: number[];
  levels: Level[];
  is_shortage: boolean;
}

export interface Bar {
  caption: string;
  size: number;
  request: number | null;
  limit: number | null;
  is_over: boolean;
}

export interface Card {
  heading: string;
  lines: Line[];
  chart: Chart | null;
  quoted: string;
  link: string;
  earlier: string[];
  actions: Action[];
}

export interface Measurement {
  id: string;
  is_running: boolean;
  can_stop: boolean;
  card: Card;
}

export interface LastRun {
  state: string;
  label: string;
  is_failure: boolean;
  detail: string;
  tip: string;
  curve: Chart | null;
  card: Card;
}

export interface SizeCell {
  brief: string;
  full: string;
  source: string;
  is_mounted: boolean;
  bar: Bar | null;
}

export interface RamCell {
  text: string;
  idle: string;
}

export interface Row {
  id: string;
  name: string;
  place: string;
  has_namesake: boolean;
  path: string;
  field: Field;
  size: SizeCell;
  ram: RamCell | null;
  tags: Line[];
  details: Line[];
  cure: Action | null;
  is_urgent: boolean;
  last_run: LastRun | null;
  measurement: Measurement | null;
}

export interface Offer {
  lines: NamedLine[];
  cure: Action;
}

export interface Resume {
  run: string;
  runtime: string;
  label: string;
  names: string;
}

export interface Alert {
  run: string;
  failures: string[];
  message: string;
  cure: Action | null;
  is_outdated: boolean;
}

export interface OtherMeasurement {
  id: string;
  path: string;
}

export interface Report {
  default: Field;
  rows: Row[];
  toolbar: Line;
  summary: string;
  tags: Line[];
  warnings: NamedLine[];
  offer: Offer | null;
  resume: Resume | null;
  alerts: Alert[];
  other_measurements: OtherMeasurement[];
  has_read_runs: boolean;
}

export interface Runtime {
  name: string;
  display_name: string;
}

export interface OwnRun {
  id: string;
  is_under_way: boolean;
}

export interface Runs {
  runtime: string | null;
  runtimes: Runtime[];
  notes: Line[];
  own: OwnRun[];
}
