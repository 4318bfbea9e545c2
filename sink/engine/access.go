package engine

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	mathrand "math/rand/v2"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"

	"github.com/goccy/go-json"
	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

const (
	// Host is the only address that the engine listens on.
	Host = "127.0.0.1"
	// Analyst is the user who can read the views and nothing else.
	Analyst = "analyst"
	// ViewDefiner is the user whose rights the views should have: no raw state, audit entry, file or URL.
	ViewDefiner = "trimset_views"

	accessFile   = "access.json"
	accessSchema = "engine-access/1"

	// Ports come from below the range that systems give to outgoing
	// connections, so that they are still free after a restart.
	firstPort, portCount = 20000, 12000
)

// Access says how to reach an engine. The passwords never change. A port
// changes only if another program has it when the engine starts.
type Access struct {
	Schema          string `json:"schema"`
	NativePort      int    `json:"native_port"`
	HTTPPort        int    `json:"http_port"`
	Password        string `json:"password"`
	AnalystPassword string `json:"analyst_password"`
}

// NativeAddr returns the host and port of the native protocol.
func (a Access) NativeAddr() string { return loopback(a.NativePort) }

// HTTPAddr returns the host and port of the HTTP interface.
func (a Access) HTTPAddr() string { return loopback(a.HTTPPort) }

// DSN returns the application's login to a database.
func (a Access) DSN(database string) string {
	u := url.URL{Scheme: "clickhouse", User: url.UserPassword("trimset", a.Password), Host: a.NativeAddr(), Path: database}
	return u.String()
}

func loopback(port int) string { return net.JoinHostPort(Host, strconv.Itoa(port)) }

// ReadAccess returns the access to the engine whose folder is dir.
func ReadAccess(dir string) (Access, error) {
	path := filepath.Join(dir, accessFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return Access{}, err
	}
	var a Access
	if json.Unmarshal(text, &a) != nil || a.Schema != accessSchema || a.Password == "" || a.AnalystPassword == "" {
		return Access{}, fmt.Errorf("%s is not %s: remove it to get new ports and passwords", path, accessSchema)
	}
	return a, nil
}

// ensureAccess reads the access file, which the first caller makes.
func ensureAccess(dir string) (Access, error) {
	lock := flock.New(filepath.Join(dir, "access.lock"))
	if err := lock.Lock(); err != nil {
		return Access{}, fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	defer lock.Close()
	a, err := ReadAccess(dir)
	if !errors.Is(err, fs.ErrNotExist) {
		return a, err
	}
	return Access{Schema: accessSchema, Password: rand.Text(), AnalystPassword: rand.Text()}.withFreePorts(dir)
}

// withFreePorts replaces the ports that are unset or taken, and saves the result.
func (a Access) withFreePorts(dir string) (Access, error) {
	before := a
	for _, port := range []*int{&a.NativePort, &a.HTTPPort} {
		l, err := listenAtOrElsewhere(*port)
		if err != nil {
			return Access{}, fmt.Errorf("find a free port: %w", err)
		}
		defer l.Close() // held until then, so that the two ports differ
		*port = l.Addr().(*net.TCPAddr).Port
	}
	if a == before {
		return a, nil
	}
	text, err := json.MarshalIndent(a, "", "  ")
	if err != nil {
		return Access{}, err
	}
	return a, writePrivate(dir, accessFile, text)
}

func listenAtOrElsewhere(port int) (l net.Listener, err error) {
	for range 100 {
		if port != 0 {
			l, err = net.Listen("tcp", loopback(port))
			if err == nil {
				break
			}
		}
		port = firstPort + mathrand.IntN(portCount)
	}
	return l, err
}

func writePrivate(dir, name string, content []byte) error {
	return renameio.WriteFile(filepath.Join(dir, name), content, 0o600, renameio.WithTempDir(dir), renameio.IgnoreUmask())
}
