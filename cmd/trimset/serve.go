package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/pprof"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"
	"github.com/gofrs/flock"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"trimset.dev/trimset/cmd/trimset/internal/gateway"
	"trimset.dev/trimset/control"
	"trimset.dev/trimset/control/alert/channel"
	"trimset.dev/trimset/proxy"
	"trimset.dev/trimset/proxy/apikey"
	"trimset.dev/trimset/proxy/upstream"
	"trimset.dev/trimset/sink/disk"
)

const (
	minSpoolBytes = 1 << 20
	// minInFlightBytes is the largest call that a project can allow.
	minInFlightBytes = 32 << 20
)

type serveCmd struct {
	storageFlags
	readerFlags
	Listen   string `env:"TRIMSET_LISTEN" default:"127.0.0.1:8800" placeholder:"HOST:PORT" help:"Address of the proxy, the API and the console (default: ${default})."`
	TLSCert  string `name:"tls-cert" env:"TRIMSET_TLS_CERT" placeholder:"FILE" help:"PEM certificate chain, to serve HTTPS. It is read again every 10 seconds and on SIGHUP."`
	TLSKey   string `name:"tls-key" env:"TRIMSET_TLS_KEY" placeholder:"FILE" help:"PEM private key of that certificate."`
	Roles    string `env:"TRIMSET_ROLES" default:"proxy,api,jobs" help:"The parts to run. The console and /sql belong to api, and scheduled work to jobs."`
	Migrate  string `env:"TRIMSET_MIGRATE" default:"on" help:"With off, the schema is left to trimset migrate."`
	Profile  string `name:"cpu-profile" env:"TRIMSET_CPU_PROFILE" placeholder:"FILE" help:"Write a CPU profile of the whole run."`
	Notice   string `name:"console-notice" env:"TRIMSET_CONSOLE_NOTICE" placeholder:"TEXT" help:"A line for the top of every page of the console."`
	SpoolMax string `env:"TRIMSET_SPOOL_MAX" default:"4GiB" help:"Disk that the spool may use, from 1MiB."`

	MaxConnections int           `env:"TRIMSET_MAX_CONNECTIONS" default:"16384" help:"Callers' connections, past which a new one gets 503."`
	MaxInFlight    string        `env:"TRIMSET_MAX_IN_FLIGHT" default:"512MiB" help:"Memory for large requests, their replies and the space to read them. Past it, a large call gets 503."`
	ReadTimeout    time.Duration `env:"TRIMSET_READ_TIMEOUT" default:"1m" help:"Time in which a request must arrive, and a model's reply be read."`
}

func (c *serveCmd) Run(ctx context.Context, command *kong.Context) error {
	// SIGHUP is caught for the rest of the process, with or without a certificate to reload.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)

	environ := withoutServiceLinks(os.Environ())
	if err := checkVariables(environ, knownVariables(command.Model)); err != nil {
		return err
	}
	config, err := c.config(environ)
	if err != nil {
		return err
	}
	cert, err := loadCertificate(c.TLSCert, c.TLSKey)
	if err != nil {
		return err
	}
	var secure *tls.Config
	if cert != nil {
		secure = cert.tlsConfig()
		following, stop := context.WithCancel(ctx)
		defer stop()
		go cert.follow(following, hangups, renewalPoll, config.Log)
	}
	unlock, err := lockDataDir(c.DataDir)
	if err != nil {
		return fmt.Errorf("TRIMSET_DATA_DIR: %w", err)
	}
	defer unlock()
	if config.Secret == "" {
		if config.Secret, err = control.LoadSecret(c.DataDir); err != nil {
			return err
		}
	}

	ln, err := proxy.Listen(c.Listen, secure)
	if err != nil {
		return fmt.Errorf("TRIMSET_LISTEN: %w", err)
	}
	defer ln.Close()
	url := "http://" + ln.Addr().String()
	if secure != nil {
		url = "https://" + ln.Addr().String()
	}
	config.OnFirstKeys = func(keys control.FirstKeys) error { return welcome(os.Stdout, config, keys, url) }
	config.OnServing = func() { fmt.Println("Listening on", url) }

	if config.Ballast, err = disk.NewBallast(c.DataDir, config.Log); err != nil {
		return fmt.Errorf("TRIMSET_DATA_DIR: %w", err)
	}
	config.Embedded = c.DSN == ""
	var closeDB func()
	if config.DB, closeDB, err = c.supervise(ctx, config.Ballast, config.Log); err != nil {
		return err
	}
	defer closeDB()
	if c.Profile != "" {
		stop, err := profileCPU(c.Profile)
		if err != nil {
			return fmt.Errorf("TRIMSET_CPU_PROFILE: %w", err)
		}
		defer stop()
	}
	return gateway.Run(ctx, config, ln)
}

func profileCPU(path string) (stop func(), err error) {
	f, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return func() { pprof.StopCPUProfile(); f.Close() }, pprof.StartCPUProfile(f)
}

// config checks every setting, so that a bad one stops the start before
// anything is fetched or written.
func (c *serveCmd) config(environ []string) (config gateway.Config, err error) {
	config = gateway.Config{
		DataDir:  c.DataDir,
		Secret:   os.Getenv("TRIMSET_SECRET"),
		AdminKey: os.Getenv("TRIMSET_ADMIN_KEY"),
		Migrate:  c.Migrate == "on",
		Notice:   c.Notice,
		Version:  version(),
		Log:      serverLog(),
	}
	if c.DSN != "" && config.Secret == "" {
		return config, errors.New("TRIMSET_SECRET: required with TRIMSET_CLICKHOUSE_DSN, so that all gateways hash states alike")
	}
	if scope, _ := apikey.ScopeOf([]byte(config.AdminKey)); config.AdminKey != "" && scope != apikey.Admin {
		return config, control.ErrAdminKey
	}
	if config.Limits, err = c.limits(); err != nil {
		return config, err
	}
	if config.SQL, err = c.readerConfig(); err != nil {
		return config, err
	}
	if c.Migrate != "on" && c.Migrate != "off" {
		return config, fmt.Errorf("TRIMSET_MIGRATE: want on or off, not %q", c.Migrate)
	}
	for name := range strings.SplitSeq(c.Roles, ",") {
		role := gateway.Role(strings.TrimSpace(name))
		if role != gateway.RoleProxy && role != gateway.RoleAPI && role != gateway.RoleJobs {
			return config, fmt.Errorf("TRIMSET_ROLES: want some of proxy, api and jobs, not %q", name)
		}
		config.Roles = append(config.Roles, role)
	}
	size, err := humanize.ParseBytes(c.SpoolMax)
	if err != nil || size < minSpoolBytes || size > math.MaxInt64 {
		return config, fmt.Errorf("TRIMSET_SPOOL_MAX: want a size of 1MiB or more, such as 4GiB, not %q", c.SpoolMax)
	}
	config.SpoolMax = int64(size)
	if config.Channels, err = channel.FromEnv(environ); err != nil {
		return config, err
	}
	config.Upstreams, err = upstream.FromEnv(environ)
	return config, err
}

func (c *serveCmd) limits() (proxy.Limits, error) {
	inFlight, err := humanize.ParseBytes(c.MaxInFlight)
	switch {
	case err != nil || inFlight < minInFlightBytes || inFlight > math.MaxInt64:
		return proxy.Limits{}, fmt.Errorf("TRIMSET_MAX_IN_FLIGHT: want a size from 32MiB to 8EiB, not %q", c.MaxInFlight)
	case c.MaxConnections < 1 || c.MaxConnections > math.MaxInt32/2:
		return proxy.Limits{}, fmt.Errorf("TRIMSET_MAX_CONNECTIONS: want 1 to a billion, not %d", c.MaxConnections)
	case c.ReadTimeout < time.Second:
		return proxy.Limits{}, fmt.Errorf("TRIMSET_READ_TIMEOUT: want at least 1s, not %s", c.ReadTimeout)
	}
	return proxy.Limits{Connections: c.MaxConnections, BodyBytes: int64(inFlight), ReadTimeout: c.ReadTimeout}, nil
}

var errInUse = errors.New("in use by another trimset serve")

func lockDataDir(dir string) (unlock func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return nil, err
	case !locked:
		return nil, fmt.Errorf("%s is %w: stop that one, or give this one its own folder", dir, errInUse)
	}
	return func() { lock.Close() }, nil
}

func serverLog() *zap.Logger {
	format := zap.NewProductionEncoderConfig()
	format.EncodeTime, format.EncodeDuration = zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	return zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(format), zapcore.Lock(os.Stderr), zap.InfoLevel))
}
