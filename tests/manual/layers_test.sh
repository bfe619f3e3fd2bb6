#!/usr/bin/env bash
# Each source file includes only what the table in docs/architecture.md allows its folder.
# shellcheck disable=SC2016  # the backticks are Markdown's
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/../.."

declare -A allowed
while IFS='|' read -r _ folder _ includes _; do
  allowed[${folder//[ \`]/}]=${includes//\`/}
done < <(grep '^| `' docs/architecture.md)
libraries=$(grep -oP '`<\K\w+(?=`)' docs/architecture.md | sort -u | paste -sd '|')
mapfile -t roots < <(printf '%s\n' "${!allowed[@]}" | cut -d / -f 1 | sort -u)

# row_of PATH sets `row` to the innermost folder of the table that holds it.
row_of() {
  row=${1%/*}/
  while [[ ! -v allowed[$row] && $row == */*/ ]]; do row=${row%/*/}/; done
}

status=0
checked=0
while IFS=: read -r file header; do
  ((++checked))
  row_of "$header"
  headers_row=$row
  row_of "$file"
  [[ $headers_row != "$row" ]] || continue
  for prefix in ${allowed[$row]}; do
    [[ $header != "$prefix"* ]] || continue 2
  done
  echo "$file includes $header, which docs/architecture.md does not allow in $row"
  status=1
done < <(grep -roP "^#include (\"\K[^\"]+/[^\"]+|\K<($libraries)[^>]*)" "${roots[@]}")

echo "checked $checked includes"
((checked > 0)) && exit "$status"
