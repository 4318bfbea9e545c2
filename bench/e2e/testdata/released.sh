#!/usr/bin/env bash
# Writes released.zip: a small, synthetic data set that the released commit made
# through its own API and command line. It takes that commit's binary as its
# argument, or else builds it, and needs curl, jq and python3. The keys in the
# archive open nothing but this data.
set -euo pipefail

commit=9abfe82
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
started=()
trap 'kill -KILL "${started[@]}" 2>/dev/null || true; wait; rm -rf "$work"' EXIT

if [ $# -gt 0 ]; then
	cp "$1" "$work/trimset"
else
	git -C "$here/../../.." archive --prefix=source/ $commit | tar -x -C "$work"
	CGO_ENABLED=0 go build -C "$work/source" -o "$work/trimset" ./cmd/trimset
fi
mkdir -p "$work"/out/{data/spool,tables,files}
cd "$work/out/files"

trimset() { "$work/trimset" "$@"; }
eventually() { for _ in $(seq 600); do "$@" >/dev/null 2>&1 && return; sleep 0.1; done; "$@"; }
api() { curl -sS --fail-with-body -X "$1" "$TRIMSET_URL$2" -H "Authorization: Bearer $TRIMSET_KEY" -d "$3"; }
drained() { curl -sf "$TRIMSET_URL/metrics" -H "Authorization: Bearer $TRIMSET_KEY" | jq -e '.spool.bytes == 0'; }
ask() {
	curl -sSf -o /dev/null "$TRIMSET_URL/v1/systemone" -H "X-Trimset-Key: $proxy_key" -H "X-Trimset-External-Ref: $1" \
		-d '{"state": "'"$1"'", "questions": {"spam": {"type": "noul", "instructions": "spam"}}}'
}

for name in $(compgen -e TRIMSET_ | grep -vx TRIMSET_ENGINE); do unset "$name"; done
"$work/trimset" mock --listen 127.0.0.1:0 >"$work/mock.log" 2>&1 &
started+=($!)
eventually grep -q http:// "$work/mock.log"
model=$(grep -om1 'http://[0-9.:]*[0-9]' "$work/mock.log")
TRIMSET_UPSTREAM_DEFAULT_URL=$model TRIMSET_ALERT_OPS_KIND=slack TRIMSET_ALERT_OPS_URL=$model \
	"$work/trimset" serve --listen 127.0.0.1:0 --data-dir "$work/data" --spool-max 1MiB >"$work/serve.log" &
gateway=$!
started+=("$gateway")
eventually grep -q 'Proxy key:' "$work/serve.log"
said() { sed -n "s/^$1 \([^ ]*\).*/\1/p" "$work/serve.log"; }
export TRIMSET_URL=$(said 'Listening on') TRIMSET_KEY=$(said 'Admin key:')
proxy_key=$(said 'Proxy key:')
engine=$(cat "$work/data/engine/pid")
started+=("$engine")

# Retention and windows are ten years, the longest, so that nothing here grows old before then.
api PATCH /v1/admin/project '{"retention_days": 3650, "privacy": {"store_raw_state": true, "raw_state_retention_days": 3650}}'
trimset keys create --scope ingest --label ci
trimset keys revoke "$(trimset keys create --scope review --label gone --json | jq -r .key_id)"
trimset alerts rules create latency --channel ops

# Live decisions under a manual policy, with outcomes by reference and by id, a corrected one, and a review label.
ask mail-0
eventually trimset questions set spam window_days=3650
trimset policies create --question spam --model synthetic-1 --accept-below 0.1 --block-from 0.9 --audit-fraction 0.5 --activate
for i in $(seq 29); do ask "mail-$i"; done
eventually drained
trimset review label "$(trimset review claim --json | jq -r '.items[0].item_id')" yes
printf 'external_ref,label\nmail-1,no\n' | trimset outcomes import - --question spam
printf 'external_ref,label\nmail-1,yes\nmail-2,no\n' >outcomes.csv
trimset outcomes import outcomes.csv --question spam
id=$(trimset decisions list --external-ref mail-0 --json | jq '.items[0].decision_id')
api POST /v1/outcomes '{"outcomes": [{"schema": "outcome/1", "decision_id": '"$id"', "label": true, "source": "downstream", "observed_at": "'"$(date -u +%FT%TZ)"'"}]}'

# sound: 700 answers at 1 with no error, and 300 at 0.6 with 120.
awk 'BEGIN { print "label,a,b"; for (i = 0; i < 1000; i++) print (i % 10 < 7 ? "a,1,0" : (int(i / 10) % 5 < 2 ? "b" : "a") ",0.6,0.4") }' >sound.csv
# repeats: 16 of 800 cases are wrong, and each of those comes nine times. That is 2% of the cases and 16% of the decisions.
awk -v start=$(($(date +%s) - 86400)) 'BEGIN { print "label,a,b,external_ref,ts"
	for (i = 0; i < 800; i++) for (k = 0; k < (i % 50 ? 1 : 9); k++) printf "%s,0.99,0.01,case-%d,%d\n", i % 50 ? "a" : "b", i, start + 60 * i + k }' >repeats.csv
# all_no: 1,000 labels that are all no, with P(yes) up to 0.3.
awk 'BEGIN { print "label,p"; for (i = 0; i < 1000; i++) printf "no,%.2f\n", i * 7 % 31 / 100 }' >all_no.csv
# family: lists of three and of four options, and no error.
awk 'BEGIN { print "label,a,b,c"; for (i = 0; i < 250; i++) print (i % 2 ? "a,0.98,0.01,0.01" : "c,0.01,0.01,0.98") }' >family.csv
awk 'BEGIN { print "label,d,e,f,g"; for (i = 0; i < 250; i++) print (i % 2 ? "d,0.97,0.01,0.01,0.01" : "e,0.01,0.97,0.01,0.01") }' >family.2.csv

load() {
	trimset import "$1.csv" --question "$1" --model synthetic-1 --definition <(echo "{\"instructions\": \"$1\", $2}")
	trimset questions set "$1" window_days=3650
}
load sound '"type": "choice", "options": ["a", "b"]'
load repeats '"type": "choice", "options": ["a", "b"]'
load all_no '"type": "noul"'
load family '"type": "choice", "options": ["a", "b", "c"]'
trimset questions set all_no actions.high_means=block
trimset questions set family options_vary=true
trimset import family.2.csv --question family --model synthetic-1
# With no audits, none is left unreviewed to count as wrong later.
for question in sound repeats all_no family; do trimset compile $question --alpha 5% --audit-fraction 0 --activate; done

cd ..
trimset migrate --print >schema.sql
sql() { curl -sS --fail-with-body "$(jq -r '"http://trimset:\(.password)@127.0.0.1:\(.http_port)"' "$work/data/engine/access.json")/?database=trimset" --data-binary "$1"; }
settled() { [ "$(sql 'SELECT sum(decisions) = (SELECT count() FROM decisions) FROM decisions_hourly')" = 1 ]; }
eventually settled
for table in $(sql "SELECT name FROM system.tables WHERE database = 'trimset' AND total_rows > 0 AND engine LIKE '%MergeTree'"); do
	sql "SELECT * FROM $table SETTINGS asterisk_include_materialized_columns = 1 FORMAT Native" >"tables/$table"
done

# Five decisions that never reach the database.
kill -STOP "$engine"
for i in $(seq 5); do ask "spooled-$i"; done
kill -KILL "$gateway" "$engine"
cp "$work/data/snapshot.json" data
cp "$work"/data/spool/*.seg data/spool
jq -n --arg admin "$TRIMSET_KEY" --arg proxy "$proxy_key" --rawfile secret "$work/data/secret" '{$admin, $proxy, secret: ($secret | rtrimstr("\n"))}' >keys.json
python3 -m zipfile -c "$here/released.zip" data files tables keys.json schema.sql
