-- Who had the CPUs. A state or turn without an end has a dur of -1, and adds no time.

-- table: cpu.threads
WITH times AS (
  SELECT utid,
         sum(iif(state = 'Running', dur, 0)) AS running,
         sum(iif(state IN ('R', 'R+'), dur, 0)) AS runnable,
         sum(iif(state IN ('Running', 'R', 'R+'), 0, dur)) AS blocked
  FROM thread_state
  WHERE dur >= 0
  GROUP BY utid
), turns AS (
  SELECT utid, count(*) AS turns, sum(end_state IS 'R' OR end_state IS 'R+') AS preemptions
  FROM sched
  GROUP BY utid
)
SELECT process.pid, process.name AS process, thread.tid, thread.name AS thread,
       running AS running_ns, runnable AS runnable_ns, blocked AS blocked_ns,
       ifnull(turns, 0) AS turns, ifnull(preemptions, 0) AS preemptions
FROM times
JOIN thread USING (utid)
LEFT JOIN turns USING (utid)
LEFT JOIN process USING (upid)
ORDER BY running DESC, utid;

-- table: cpu.cpus
SELECT cpu, sum(max(dur, 0)) AS busy_ns,
       round(100.0 * sum(max(dur, 0)) / (SELECT end_ts - start_ts FROM trace_bounds), 2) AS percent,
       count(*) AS turns
FROM sched
WHERE utid != 0  -- the idle task
GROUP BY cpu
ORDER BY cpu;
