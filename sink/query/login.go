package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"trimset.dev/trimset/sink/db"
)

// recheck is how soon a change to the user's grants or policy is noticed.
const recheck = time.Minute

// A login is an address with a user who was found to be confined.
type login struct {
	url       *url.URL
	checkedAt time.Time
}

func (r *Reader) checkedLogin(ctx context.Context) (*url.URL, error) {
	if l := r.login.Load(); l != nil && time.Since(l.checkedAt) < recheck {
		return l.url, nil
	}
	candidates, err := r.logins(ctx)
	for _, at := range candidates {
		err = r.check(ctx, at)
		if err == nil {
			r.login.Store(&login{at, time.Now()})
			return at, nil
		}
		if refusal, ok := errors.AsType[*Error](err); ok {
			return nil, &Error{http.StatusServiceUnavailable, 497, "ACCESS_DENIED", fmt.Sprintf(
				"/sql is off until the operator sets up the ClickHouse user %s as docs/guides/clickhouse.md shows: %s", at.User.Username(), refusal.Message)}
		}
	}
	return nil, err
}

// logins returns one for each of the servers that the database may be reached at.
func (r *Reader) logins(ctx context.Context) (all []*url.URL, err error) {
	if r.config.Login != nil {
		return []*url.URL{r.config.Login}, nil
	}
	options, err := overHTTP(ctx, r.db)
	if err != nil {
		return nil, err
	}
	user := url.UserPassword(cmp.Or(options.Auth.Username, "default")+"_reader", options.Auth.Password)
	for _, addr := range options.Addr {
		at := &url.URL{Scheme: "http", User: user, Host: addr, Path: options.HttpUrlPath}
		if options.TLS != nil {
			at.Scheme = "https"
		}
		all = append(all, at)
	}
	return all, nil
}

// check fails with an *Error if the user could see more than one project's views.
func (r *Reader) check(ctx context.Context, at *url.URL) error {
	ask := func(statement string) (string, error) {
		return r.ask(ctx, at, url.Values{"database": {r.db.Name()}}, statement)
	}
	grants, err := ask("SHOW GRANTS FINAL")
	if err != nil {
		return err
	}
	for line := range strings.Lines(grants) {
		if grant, _, _ := strings.Cut(line, " TO "); !r.mayHave(grant) {
			return &Error{Message: "it must not have " + grant}
		}
	}
	for _, trial := range []struct{ statement, fault string }{
		{"CHECK GRANT SELECT ON system.processes", "it can read system.processes, since select_from_system_db_requires_grant is off"},
		{"SELECT count() FROM projects", "it has no row policy"}, // The id of this query names no project.
	} {
		switch found, err := ask(trial.statement); {
		case err != nil:
			return err
		case found != "0":
			return &Error{Message: trial.fault}
		}
	}
	_, err = ask("SELECT file('no such file', '')")
	if _, refused := errors.AsType[*Error](err); refused {
		return nil
	}
	return cmp.Or[error](err, &Error{Message: "it can read files"})
}

func (r *Reader) mayHave(grant string) bool {
	object, ok := strings.CutPrefix(strings.ReplaceAll(grant, "`", ""), "GRANT SELECT ON ")
	view, own := strings.CutPrefix(object, r.db.Name()+".")
	// information_schema reads system.parts, which shows a user only the parts of its own tables.
	return ok && (own && slices.Contains(db.Views, view) || strings.EqualFold(object, "information_schema.*") || object == "system.parts")
}
