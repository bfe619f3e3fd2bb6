-- Where a program goes most often, and where its time goes.

-- table: hot_paths.sites
SELECT site.id AS site_id, site.label AS site, code.name AS code, site.hits,
       round(100.0 * site.hits / sum(site.hits) OVER (), 2) AS percent
FROM probe_site AS site
LEFT JOIN code ON code.id = site.code_id
WHERE site.hits > 0
ORDER BY site.hits DESC, site.id
LIMIT 20;

-- table: hot_paths.transitions
SELECT origin.label AS from_site, target.label AS to_site, count,
       dur AS total_ns, dur / count AS mean_ns
FROM probe_transition
LEFT JOIN probe_site AS origin ON origin.id = from_site_id
LEFT JOIN probe_site AS target ON target.id = to_site_id
ORDER BY count DESC, from_site_id, to_site_id
LIMIT 20;

-- table: hot_paths.chains
SELECT a.label || ' > ' || b.label || ' > ' || c.label || ' > ' || d.label AS chain, count
FROM probe_chain
LEFT JOIN probe_site AS a ON a.id = site_id_1
LEFT JOIN probe_site AS b ON b.id = site_id_2
LEFT JOIN probe_site AS c ON c.id = site_id_3
LEFT JOIN probe_site AS d ON d.id = site_id_4
ORDER BY count DESC, a.id, b.id, c.id, d.id
LIMIT 20;

-- table: hot_paths.slices_by_self
SELECT name, count, self_dur AS self_ns, total_dur AS total_ns,
       own_dur AS own_ns, off_cpu_dur AS off_cpu_ns, unfinished
FROM slice_total
ORDER BY self_dur DESC, name
LIMIT 20;

-- table: hot_paths.slices_by_total
SELECT name, count, self_dur AS self_ns, total_dur AS total_ns,
       own_dur AS own_ns, off_cpu_dur AS off_cpu_ns, unfinished
FROM slice_total
ORDER BY total_dur DESC, name
LIMIT 20;
