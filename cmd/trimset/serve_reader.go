package main

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"time"

	"github.com/dustin/go-humanize"

	"trimset.dev/trimset/sink/query"
)

const minQueryBytes = 16 << 20

// readerFlags are the limits of /sql.
type readerFlags struct {
	SQLTimeout     time.Duration `name:"sql-timeout" env:"TRIMSET_SQL_TIMEOUT" default:"1m" help:"Time in which a query at /sql must end, and its result be read."`
	SQLMemory      string        `name:"sql-memory" env:"TRIMSET_SQL_MEMORY" default:"1GiB" help:"The database's memory for one query at /sql. All of them together get twice that."`
	SQLConcurrency int           `name:"sql-concurrency" env:"TRIMSET_SQL_CONCURRENCY" default:"4" help:"Queries that run at /sql at once. One project gets half."`
}

func (f *readerFlags) readerConfig() (c query.ReaderConfig, err error) {
	memory, err := humanize.ParseBytes(f.SQLMemory)
	switch {
	case err != nil || memory < minQueryBytes || memory > math.MaxInt64/2:
		return c, fmt.Errorf("TRIMSET_SQL_MEMORY: want a size of 16MiB or more, not %q", f.SQLMemory)
	case f.SQLTimeout < time.Second || f.SQLTimeout > 24*time.Hour:
		return c, fmt.Errorf("TRIMSET_SQL_TIMEOUT: want 1s to 24h, not %s", f.SQLTimeout)
	case f.SQLConcurrency < 1 || f.SQLConcurrency > 1000:
		return c, fmt.Errorf("TRIMSET_SQL_CONCURRENCY: want 1 to 1000, not %d", f.SQLConcurrency)
	}
	c = query.ReaderConfig{Timeout: f.SQLTimeout, Memory: int64(memory), Concurrency: f.SQLConcurrency}
	if login := os.Getenv("TRIMSET_SQL_READER"); login != "" {
		c.Login, err = url.Parse(login)
		if err != nil || c.Login.Scheme != "http" && c.Login.Scheme != "https" || c.Login.Host == "" || c.Login.User == nil || c.Login.RawQuery != "" {
			return c, errors.New("TRIMSET_SQL_READER: want https://USER:PASSWORD@HOST:PORT or the same with http, and a percent-encoded password")
		}
	}
	return c, nil
}
