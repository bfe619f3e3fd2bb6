#!/usr/bin/env bash
# Usage: pages_test.sh INDEX_OF_SAMPLES
# Each sample of the manual is named by a test or by not_run.txt, and each link leads somewhere.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
status=0

fail() {
  echo "$1"
  status=1
}

# anchors PAGE prints the anchors that GitHub gives its headings.
anchors() {
  sed -nE 's/^#+ //p' "$1" | tr '[:upper:] ' '[:lower:]-' | tr -cd '[:alnum:]_\n-'
}

[[ $(<"$1") ]] || fail "no sample was extracted"
while read -r sample; do
  grep -rqF "\"$sample\"" "$here/.." || grep -q "^$sample " "$here/not_run.txt" ||
    fail "no test runs $sample"
done <"$1"

while read -r sample _; do
  [[ $sample == '#' ]] || grep -qxF "$sample" "$1" || fail "not_run.txt: there is no $sample"
done <"$here/not_run.txt"

cd "$here/../.."
for page in *.md docs/*.md; do
  while IFS='#' read -r path anchor; do
    target=$(dirname "$page")/${path:-$(basename "$page")}
    if [[ ! -e $target ]]; then
      fail "$page: there is no $path"
    elif [[ $anchor ]] && ! grep -qxF "$anchor" <(anchors "$target"); then
      fail "$page: $target has no heading #$anchor"
    fi
  done < <(grep -oP '\]\(\K(?!https:)[^) ]+(?=\))' "$page")
done
exit "$status"
