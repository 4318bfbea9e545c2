package project

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
)

const (
	maxSettingsBytes = 256 << 10
	maxRetentionDays = 3650
	maxTimeoutMS     = 600_000
	maxPrice         = 1e6
)

// Settings are a project's choices.
type Settings struct {
	Upstream               Relay            `json:"upstream"`
	Routes                 []Route          `json:"routes"`
	Prices                 map[string]Price `json:"prices"`
	ProxyMaxBodyMB         int              `json:"proxy_max_body_mb"`
	RetentionDays          int              `json:"retention_days"`
	UnlabeledRetentionDays int              `json:"unlabeled_retention_days"`
	RefitSchedule          string           `json:"refit_schedule"`
	Privacy                Privacy          `json:"privacy"`
}

// Relay says where calls go and with whose credentials.
type Relay struct {
	Name        string    `json:"name"`
	TimeoutMS   int       `json:"timeout_ms"`
	Credentials string    `json:"credentials"`
	Fallback    *Fallback `json:"fallback"`
}

// The values of Relay.Credentials.
const (
	passthroughCredentials = "passthrough"
	ServerCredentials      = "server"
)

// A Price is in US dollars per million tokens.
type Price struct {
	Input       float64  `json:"input"`
	CachedInput *float64 `json:"cached_input"` // as Input unless set; never nil in a View
	Output      float64  `json:"output"`
}

// Privacy says what may be stored of a call.
type Privacy struct {
	StoreRawState         bool     `json:"store_raw_state"`
	RawStateRetentionDays int      `json:"raw_state_retention_days"`
	TagAllowlist          []string `json:"tag_allowlist"` // nil allows every tag
}

// Stores reports whether a tag is recorded.
func (p Privacy) Stores(tag string) bool {
	return p.TagAllowlist == nil || slices.Contains(p.TagAllowlist, tag)
}

// resolve fills in the defaults, two of which follow other settings.
func resolve(set strict.Overlay[Settings], available []Upstream) (Settings, error) {
	defaults := Settings{
		Upstream:       Relay{Name: defaultUpstream(available), TimeoutMS: 60_000, Credentials: passthroughCredentials},
		Routes:         []Route{},
		Prices:         map[string]Price{},
		ProxyMaxBodyMB: 8,
		RetentionDays:  400,
		RefitSchedule:  "0 3 * * *",
		Privacy:        Privacy{RawStateRetentionDays: 30},
	}
	s, err := set.Over(defaults)
	if err != nil {
		return s, err
	}
	defaults.UnlabeledRetentionDays = s.RetentionDays
	s, err = set.Over(defaults)
	for model, price := range s.Prices {
		price.CachedInput = cmp.Or(price.CachedInput, new(price.Input))
		s.Prices[model] = price
	}
	return s, err
}

func (s *Settings) validate() error {
	return cmp.Or(
		strict.Range("/upstream/timeout_ms", s.Upstream.TimeoutMS, 1, maxTimeoutMS),
		strict.OneOf("/upstream/credentials", s.Upstream.Credentials, passthroughCredentials, ServerCredentials),
		s.Upstream.validateFallback(),
		validateRoutes(s.Routes),
		validatePrices(s.Prices),
		strict.Range("/proxy_max_body_mb", s.ProxyMaxBodyMB, 1, 32),
		strict.Range("/retention_days", s.RetentionDays, 1, maxRetentionDays),
		strict.Range("/unlabeled_retention_days", s.UnlabeledRetentionDays, 1, s.RetentionDays),
		validateSchedule(s.RefitSchedule),
		strict.Range("/privacy/raw_state_retention_days", s.Privacy.RawStateRetentionDays, 1, maxRetentionDays),
		validateTagKeys(s.Privacy.TagAllowlist),
	)
}

func (r Relay) validate(available []Upstream) error {
	return validateUpstream("/upstream/name", r.Name, r.Credentials, available)
}

func validateUpstream(at, name, credentials string, available []Upstream) error {
	u, ok := findUpstream(available, name)
	switch {
	case !ok:
		return problem.At(at, "must be one of the project's available upstreams, which the operator defines with TRIMSET_UPSTREAM_<NAME>_URL")
	case credentials == ServerCredentials && !u.ServerKey:
		return problem.At("/upstream/credentials", "cannot be server until the operator sets TRIMSET_UPSTREAM_%s_KEY", strings.ToUpper(u.Name))
	}
	return nil
}

func validatePrices(prices map[string]Price) error {
	for model, price := range prices {
		at := strict.Pointer("/prices", model)
		if err := cmp.Or(
			strict.Line(at, model, 1, 256),
			strict.Range(at+"/input", price.Input, 0, maxPrice),
			strict.Range(at+"/cached_input", *price.CachedInput, 0, maxPrice),
			strict.Range(at+"/output", price.Output, 0, maxPrice),
		); err != nil {
			return err
		}
	}
	return nil
}

func validateSchedule(spec string) error {
	const at = "/refit_schedule"
	// The parser would take a time zone, and panics on one with nothing after it.
	if strings.Contains(spec, "=") {
		return problem.At(at, "is in UTC and takes no time zone")
	}
	schedule, err := cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow).Parse(spec)
	if err != nil {
		return problem.At(at, "must be a cron schedule of five fields: %v", err)
	}
	if schedule.Next(time.Now()).IsZero() {
		return problem.At(at, "names a day that never comes")
	}
	return nil
}

var tagKey = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)

func validateTagKeys(keys []string) error {
	for i, key := range keys {
		if !tagKey.MatchString(key) {
			return problem.At("/privacy/tag_allowlist/"+strconv.Itoa(i), "must match %s", tagKey)
		}
	}
	return nil
}
