/** How many commits back a writer can learn whether one of its own landed. Migration 1 spells the same number. */
export const COMMITS_KEPT = 16;

// Values are JSON as text: jsonb reorders keys, which machines compare, and refuses some strings.
const records = `
create table stp.installation (
  id uuid primary key default gen_random_uuid(),
  swept_at timestamptz not null default '-infinity'
);
insert into stp.installation default values;

create table stp.wallets (
  wallet text collate "C" primary key,
  version bigint not null,
  commits text[] not null,
  imported uuid
) with (fillfactor = 70);

create table stp.live (
  wallet text collate "C",
  name text collate "C",
  key text collate "C",
  value text compression lz4 not null,
  position bigint generated always as identity,
  created_at timestamptz not null default now(),
  primary key (wallet, name, key)
) with (fillfactor = 70);
create index live_operations on stp.live (created_at) where name = 'operations';

create table stp.archived (
  wallet text collate "C",
  name text collate "C",
  key text collate "C",
  value text compression lz4 not null,
  version bigint not null,
  primary key (wallet, name, key)
);

create table stp.logs (
  wallet text collate "C",
  name text collate "C",
  version bigint,
  position integer,
  value text compression lz4 not null,
  primary key (wallet, name, version, position)
);

create table stp.processes (
  id uuid primary key,
  worker boolean not null,
  expires_at timestamptz not null
);

create table stp.enrolled (
  wallet text collate "C" primary key,
  seen text,
  safe boolean not null default false,
  look_at timestamptz not null default now()
) with (fillfactor = 70);
`;

// The queue's schema exists only once a worker has run, and that worker's requeue makes up for earlier wake-ups.
// A plan made while the queue was empty would scan all of it for each job, until the table is next analysed.
const wake = `
create function stp.wake(_wallet text, _operation text, _at timestamptz) returns void
language plpgsql set enable_seqscan = off set jit = off as $$
begin
  if exists (select from stp.enrolled where wallet = _wallet) and to_regclass('stp_queue.jobs') is not null then
    perform stp_queue.add_job(
      case when _operation is null then 'watch' else 'drive' end,
      json_build_object('format', 'stp.job/v1', 'wallet', _wallet, 'operation', _operation),
      run_at => _at,
      job_key => concat_ws(' ', _wallet, _operation)
    );
  end if;
end $$;
`;

// One statement, so that no lock is ever held while a client, which may be paused, is waited for.
const commit = (create: string, laterKinds = ""): string => `
${create} function stp.commit(
  _wallet text, _base text, _commit text, _kinds text[], _names text[], _keys text[], _lines text,
  _wake text[], _wake_in_ms float8[], out recent text[]
) language plpgsql as $$
declare
  _version bigint;
  _values text[] := string_to_array(_lines, E'\\n');
begin
  if current_setting('synchronous_commit') = 'off' then
    perform set_config('synchronous_commit', 'on', true);
  end if;
  if _base is null then
    insert into stp.wallets values (_wallet, 1, array[_commit]) on conflict do nothing
    returning version, commits into _version, recent;
  else
    update stp.wallets set version = version + 1, commits = _commit || commits[1:15]
    where wallet = _wallet and commits[1] = _base
    returning version, commits into _version, recent;
  end if;
  if not found then
    recent := coalesce((select commits from stp.wallets where wallet = _wallet), '{}');
    return;
  end if;
  for i in 1 .. cardinality(_kinds) loop
    case _kinds[i]
    when 'put' then
      update stp.live set value = _values[i] where wallet = _wallet and name = _names[i] and key = _keys[i];
      if not found then
        insert into stp.live (wallet, name, key, value) values (_wallet, _names[i], _keys[i], _values[i]);
      end if;
    when 'delete' then
      delete from stp.live where wallet = _wallet and name = _names[i] and key = _keys[i];
    when 'archive' then
      insert into stp.archived values (_wallet, _names[i], _keys[i], _values[i], _version)
      on conflict (wallet, name, key) do update set value = excluded.value, version = excluded.version;
    when 'append' then
      insert into stp.logs values (_wallet, _names[i], _version, i, _values[i]);${laterKinds}
    end case;
  end loop;
  for i in 1 .. cardinality(_wake) loop
    perform stp.wake(_wallet, _wake[i], now() + _wake_in_ms[i] * interval '1 ms');
  end loop;
end $$;
`;

// In milliseconds. `stp.now()` is the engine's time; only the queue's own columns hold the server's date.
const clock = `
create table stp.clock (
  correction float8 not null,
  reached float8 not null
);
create unique index clock_has_one_row on stp.clock ((true));
insert into stp.clock values (0, 0);

create function stp.now() returns timestamptz language sql
return clock_timestamp() + (select correction from stp.clock) * interval '1 ms';

alter table stp.live alter created_at set default stp.now();
alter table stp.enrolled alter look_at set default stp.now();
alter table stp.installation add queue_correction float8 not null default 0;
`;

// A commit is visible on a restarted primary even if no standby has it, so a repeated try that finds its own commit
// has no proof of replication. It writes again: a standby confirms the log in order, so that wait covers both writes.
// A cancelled wait is told only by a warning, which the session's own settings must not hide.
const replicatedCommit = `
create function stp.commit_replicated(
  _wallet text, _base text, _commit text, _kinds text[], _names text[], _keys text[], _lines text,
  _wake text[], _wake_in_ms float8[], _repeated boolean, out recent text[]
) language plpgsql as $$
begin
  if current_setting('synchronous_commit') not in ('on', 'remote_apply') then
    perform set_config('synchronous_commit', 'on', true);
  end if;
  if current_setting('client_min_messages') = 'error' then
    perform set_config('client_min_messages', 'warning', true);
  end if;
  recent := stp.commit(_wallet, _base, _commit, _kinds, _names, _keys, _lines, _wake, _wake_in_ms);
  if _repeated and _commit = any(recent) then
    update stp.wallets set version = version where wallet = _wallet;
  end if;
end $$;
`;

// A step's job must land in its commit, which is one statement, so it is inserted into the table that pg-boss documents
// for that. The table exists once a worker has requeued, and that requeue makes up for earlier wake-ups.
// A job's id follows from its operation, so a new job replaces the last.
const pgBossJobs = `
alter table stp.installation rename swept_at to requeued_at;
update stp.installation set requeued_at = default;

create function stp.job_id(_wallet text, _operation text) returns uuid language sql stable
return left(encode(sha256(convert_to(_wallet || ' ' || _operation, 'UTF8')), 'hex'), 32)::uuid;

create or replace function stp.wake(_wallet text, _operation text, _at timestamptz) returns void
language plpgsql as $$
begin
  if exists (select from stp.enrolled where wallet = _wallet)
    and exists (select from stp.installation where isfinite(requeued_at)) then
    insert into stp_jobs.job (name, id, data, start_after)
    values (
      'drive', stp.job_id(_wallet, _operation),
      jsonb_build_object('format', 'stp.job/v1', 'wallet', _wallet, 'operation', _operation), _at
    )
    on conflict (name, id) do update set state = excluded.state, start_after = excluded.start_after;
  end if;
end $$;
`;

const historyDeletion = commit(
  "create or replace",
  `
    when 'delete_archived' then
      delete from stp.archived where wallet = _wallet and name = _names[i] and key = _keys[i];
    when 'delete_log' then
      delete from stp.logs where wallet = _wallet and name = _names[i];`,
);

/** A migration's version is its place in this list, from 1. One that has been released is never edited. */
export const MIGRATIONS: readonly string[] = [
  records + wake + commit("create"),
  clock,
  replicatedCommit,
  pgBossJobs,
  historyDeletion,
];
