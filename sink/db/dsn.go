package db

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// DefaultName is the database that a DSN without one means.
const DefaultName = "trimset"

// ErrDSN is the error for a malformed DSN. It never quotes the DSN, in which
// a password may then be anywhere.
var ErrDSN = errors.New("not of the form clickhouse://USER:PASSWORD@HOST:PORT/DATABASE")

var plainName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,128}$`)

func parseDSN(dsn string) (*clickhouse.Options, error) {
	scheme, _, _ := strings.Cut(strings.ToLower(dsn), "://")
	if !slices.Contains([]string{"clickhouse", "tcp", "http", "https"}, scheme) {
		return nil, fmt.Errorf("%w (unknown scheme)", ErrDSN)
	}
	if scheme == "https" { // The driver wants to be told twice. Of two values it takes the first.
		address, options, _ := strings.Cut(dsn, "?")
		dsn = address + "?" + options + "&secure=true"
	}
	o, err := clickhouse.ParseDSN(dsn)
	if _, malformed := errors.AsType[*url.Error](err); malformed {
		return nil, fmt.Errorf("%w (percent-encode the password)", ErrDSN)
	}
	if err != nil {
		return nil, fmt.Errorf("%w (check its host and options; secure must agree with http:// or https://)", ErrDSN)
	}
	for _, addr := range o.Addr {
		if _, _, err := net.SplitHostPort(addr); err != nil && o.Protocol == clickhouse.Native {
			return nil, fmt.Errorf("%w (no port)", ErrDSN)
		}
	}
	if o.Auth.Database == "" {
		o.Auth.Database = DefaultName
	}
	if !plainName.MatchString(o.Auth.Database) {
		return nil, fmt.Errorf("%w (a database's name has only letters, digits, _ and -)", ErrDSN)
	}
	if o.DialTimeout == 0 {
		o.DialTimeout = 10 * time.Second
	}
	return o, nil
}
