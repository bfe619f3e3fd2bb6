-- Where the samples were.

-- table: samples.kinds
SELECT kind, count(*) AS samples, sum(period) AS time_ns,
       round(100.0 * sum(period) / sum(sum(period)) OVER (), 2) AS percent
FROM perf_sample
GROUP BY kind
ORDER BY time_ns DESC, kind;

-- table: samples.functions_by_self
SELECT name, module, kind, self_dur AS self_ns, total_dur AS total_ns,
       round(100.0 * self_dur / sum(self_dur) OVER (), 2) AS percent
FROM function_total
WHERE self_dur > 0
ORDER BY self_dur DESC, id
LIMIT 20;

-- table: samples.functions_by_total
SELECT name, module, kind, self_dur AS self_ns, total_dur AS total_ns,
       round(100.0 * total_dur / sum(self_dur) OVER (), 2) AS percent
FROM function_total
ORDER BY total_dur DESC, id
LIMIT 20;

-- table: samples.tiers
SELECT name, tier, part.self_dur AS self_ns, part.total_dur AS total_ns
FROM function_tier AS part
JOIN function_total AS whole ON whole.id = function_id
WHERE tier NOT NULL
ORDER BY part.self_dur DESC, part.id
LIMIT 20;

-- table: samples.callers
SELECT callee.name AS function, caller.name AS caller, call.total_dur AS total_ns
FROM function_call AS call
JOIN function_total AS callee ON callee.id = callee_id
JOIN function_total AS caller ON caller.id = caller_id
WHERE callee.self_dur > 0
ORDER BY 1.0 * callee.self_dur * call.total_dur / callee.total_dur DESC, call.id
LIMIT 20;
