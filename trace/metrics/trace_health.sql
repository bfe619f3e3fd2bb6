-- Whether the trace can be trusted: its size, and each counter of `stats` that is not zero.

SELECT name, value, severity, description
FROM (
  SELECT 'problems' AS name, count(*) AS value, 'info' AS severity,
         'kinds of loss or error; 0 for a sound trace' AS description, -2 AS place
  FROM stats
  WHERE value != 0 AND severity != 'info'
  UNION ALL
  SELECT 'duration_ns', end_ts - start_ts, 'info', 'from the first event to the last', -1
  FROM trace_bounds
  WHERE NOT EXISTS (SELECT * FROM probe_hit) OR EXISTS (SELECT * FROM probe_hit WHERE timed)
  UNION ALL
  SELECT name, value, severity, description, id
  FROM stats
  WHERE value != 0 OR name = 'events'
)
ORDER BY place;
