-- The most frequent values of all that probes captured, the hottest probes first.

SELECT site.id AS site_id, site.label AS site, frequent.name, value,
       CASE typeof(value) WHEN 'integer' THEN printf('0x%x', value) END AS hex,
       count, round(100.0 * count / site.hits, 2) AS percent, distinct_values
FROM frequent_value AS frequent
JOIN probe_site AS site ON site.id = frequent.site_id
ORDER BY site.hits DESC, frequent.id;
