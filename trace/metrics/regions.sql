-- How long it takes from a mark START_X to its STOP_X, for each X.

SELECT name, count, total_dur AS total_ns, min_dur AS min_ns, median_dur AS median_ns,
       p99_dur AS p99_ns, max_dur AS max_ns, on_cpu_dur AS on_cpu_ns, off_cpu_dur AS off_cpu_ns,
       unfinished, own_dur AS own_ns
FROM region_total
ORDER BY total_dur DESC, name;
