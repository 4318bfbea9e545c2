package control_test

import (
	"testing"

	"trimset.dev/trimset/sink/chtest"
)

func TestAuditLog(t *testing.T) {
	g := start(t, chtest.DB(t)).newProject("acme")
	admin := g.call("GET keys", "").get("items.0.key_id")
	id := g.call("POST keys", `{"scope":"ingest","label":"it's new"}`).is(201).get("key_id")
	g.call("DELETE keys/"+id, "")

	first := g.call("GET audit-log?limit=1", "").is(200, "items.#=1", "items.0.action=key.revoke", "items.0.target="+id,
		"items.0.key_id="+admin, "items.0.before.revoked_at=null")
	g.call("GET audit-log?limit=1&cursor="+first.get("next_cursor"), "").is(200, "items.0.action=key.create",
		"items.0.before=null", "items.0.after.label=it's new", "items.0.after.secret=absent", "next_cursor=null")

	revoked := first.get("items.0.at")
	g.call("GET audit-log?from="+revoked, "").is(200, "items.#=1", "items.0.action=key.revoke")
	g.call("GET audit-log?to="+revoked, "").is(200, "items.#=1", "items.0.action=key.create")
	g.call("GET audit-log?from=0001-01-01T00:00:00Z&to=9999-01-01T00:00:00+01:00", "").is(200, "items.#=2")
	g.call("GET audit-log?action=key&key_id="+admin+"&target="+id, "").is(200, "items.#=2")
	g.call("GET audit-log?action=key.create", "").is(200, "items.#=1")
	g.call("GET audit-log?key_id="+id, "").is(200, "items.#=0")
	g.call("GET audit-log?key_id=me", "").is(400)
	g.call("GET audit-log?from=yesterday", "").is(400, problem("invalid-request"))
	g.newProject("other").call("GET audit-log", "").is(200, "items.#=0")
}
