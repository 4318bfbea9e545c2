package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/control/internal/page"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
)

type auditPage struct {
	Rows       []auditRow
	NextCursor *string
	Keys       map[uuid.UUID]string
}

type auditRow struct {
	project.AuditEntry
	About, Link string
	Changes     []difference
	Reason      string
}

// Subjects returns what the actions are about, as far as their names begin with it.
func (auditPage) Subjects() []string {
	return []string{
		"alert", "alert_rule", "batch", "compile", "database", "deletion", "drift_check", "fit", "job", "key", "name",
		"policy", "project", "question", "raw_state", "refit", "review_item",
	}
}

func (v *pageRequest) auditFilter() (project.AuditFilter, error) {
	from, errFrom := parseInstant("“From”", v.Query("from"))
	to, errTo := parseInstant("“Before”", v.Query("to"))
	f := project.AuditFilter{From: from, To: to, Action: v.Query("action")}
	if v.Query("key") == "" {
		return f, errors.Join(errFrom, errTo)
	}
	key, errKey := strict.ParseID(v.Query("key"))
	f.Key = &key
	return f, errors.Join(errFrom, errTo, errKey)
}

func (c *Console) showAudit(v *pageRequest) (any, error) {
	keys, err := c.keyNames(v)
	if err != nil {
		return nil, err
	}
	p := auditPage{Keys: keys}
	r, errPage := v.paging()
	filter, errFilter := v.auditFilter()
	err = errors.Join(errPage, errFilter)
	if first, ok := errors.AsType[*problem.Error](err); ok {
		v.refuse(first, err)
		return p, nil
	}
	entries, err := c.Audit.List(v.ctx, v.project(), filter, r)
	if err != nil {
		return nil, err
	}
	names, err := c.auditNames(v, entries, keys)
	for _, e := range entries.Items {
		p.Rows = append(p.Rows, names.row(e))
	}
	p.NextCursor = entries.NextCursor
	return p, err
}

// idNames has what to call the ids in the audit log, and the pages of those that have one.
type idNames map[string]struct{ name, link string }

func (n idNames) put(id any, name, link string) {
	n[fmt.Sprint(id)] = struct{ name, link string }{name, link}
}

func (n idNames) of(id string) string { return cmp.Or(n[id].name, id) }

// auditDetail has the members by which an entry's documents say what they are about, and why.
type auditDetail struct {
	QuestionID          string `json:"question_id"`
	Name, Summary, Kind string
	Events              []struct{ Reason string }
	Suspensions         []struct{ Summary string }
}

func detailOf(e project.AuditEntry) (d auditDetail) {
	// A document of another shape leaves the members empty.
	_ = json.Unmarshal(e.Before, &d)
	d.Events, d.Suspensions = nil, nil
	_ = json.Unmarshal(e.After, &d)
	return d
}

func (c *Console) auditNames(v *pageRequest, entries page.List[project.AuditEntry], keys map[uuid.UUID]string) (idNames, error) {
	places, err := c.Policies.Places(v.ctx, v.project())
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, e := range entries.Items {
		policyID, _ := uuid.Parse(e.Target) // Zero is no policy's.
		for _, id := range []string{e.Target, detailOf(e).QuestionID, places[policyID].QuestionID, text(e.Before), text(e.After)} {
			if question.IsID(id) {
				ids = append(ids, id)
			}
		}
	}
	questions, err := c.Questions.Names(v.ctx, v.project(), ids)
	names := idNames{}
	names.put(v.project(), v.Actor.ProjectName, root+"/settings")
	for id, name := range keys {
		names.put(id, name, "")
	}
	for id, name := range questions {
		if name != id { // A question that has expired has neither a name nor a page.
			names.put(id, name, questionURL(id, ""))
		}
	}
	for id, at := range places {
		names.put(id, fmt.Sprintf("%s v%d, for %s", names.of(at.QuestionID), at.Version, at.Model), policyURL(at.QuestionID, at.Model, id))
	}
	return names, err
}

func (n idNames) row(e project.AuditEntry) auditRow {
	d := detailOf(e)
	row := auditRow{AuditEntry: e, About: n[e.Target].name, Link: n[e.Target].link, Changes: differences(e.Before, e.After, n)}
	subject, verb, _ := strings.Cut(e.Action, ".")
	switch {
	case row.About != "":
	case subject == "raw_state" || subject == "review_item":
		row.About, row.Link = "a decision", address(root+"/decisions", url.Values{"id": {e.Target}})
	case subject == "job" || subject == "deletion" || subject == "refit" && d.QuestionID == "":
		row.About = "job " + e.Target
	default:
		row.About, row.Link = cmp.Or(d.Summary, n[d.QuestionID].name, d.Name, words(d.Kind), e.Target), n[d.QuestionID].link
	}
	if len(d.Events) > 0 && needsReason[verb] {
		row.Reason = d.Events[len(d.Events)-1].Reason
	}
	if len(d.Suspensions) > 0 && verb == "suspend" {
		row.Reason = d.Suspensions[len(d.Suspensions)-1].Summary
	}
	return row
}

var needsReason = map[string]bool{"reject": true, "retire": true, "resume": true, "rollback": true}

// keyNames says who each key stands for.
func (c *Console) keyNames(v *pageRequest) (map[uuid.UUID]string, error) {
	keys, err := c.Projects.Keys(v.ctx, v.Actor, everything)
	names := map[uuid.UUID]string{uuid.Nil: "trimset"}
	for _, key := range keys.Items {
		names[key.ID] = strings.TrimSuffix(key.Prefix+"… ("+key.Label+")", " ()")
	}
	return names, err
}
